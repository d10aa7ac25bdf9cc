"""The page is built as a tree, so that a name from a trace can only ever be text."""

from xml.etree.ElementTree import Element


def tag(name: str, /, *content: Element | str, **attributes: str) -> Element:
    """`class_` is `class`, and `aria_label` is `aria-label`."""
    element = Element(name, {key.rstrip("_").replace("_", "-"): value for key, value in attributes.items()})
    for part in content:
        if isinstance(part, Element):
            element.append(part)
        elif len(element):
            element[-1].tail = (element[-1].tail or "") + part
        else:
            element.text = (element.text or "") + part
    return element
