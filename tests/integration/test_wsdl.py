"""gridherd's WSDL against Condor's own, whose path is $BIRDBATH_WSDL."""

from lxml import etree
from support.soap import original_wsdl

from gridherd.dialects.soap.wsdl import wsdl

OUR_OPERATIONS = {"holdJobs", "releaseJobs", "removeJobs"}
DEFAULTS = {("nillable", "false"), ("attributeFormDefault", "unqualified")}


def statements(element, place=()):
    """All that an element says, whatever its prefixes. Only in a sequence does order matter."""
    attributes = {name: value for name, value in element.items() if (name, value) not in DEFAULTS}
    for name in attributes.keys() & {"type", "base", "element", "message", "binding"}:
        prefix, local = attributes[name].split(":")
        attributes[name] = f"{{{element.nsmap[prefix]}}}{local}"
    yield (place := (*place, (element.tag, *sorted(attributes.items()))))
    for at, child in enumerate(element.iterchildren(etree.Element)):
        if etree.QName(child).localname not in ("documentation", "import"):
            yield from statements(child, (*place, at) if element.tag.endswith("}sequence") else place)


def test_it_says_all_that_the_original_does_and_adds_only_what_is_documented():
    original = etree.parse(original_wsdl()).getroot()
    ours = etree.fromstring(wsdl(original.find(".//{*}address").get("location")))
    assert len(original.findall("{*}portType/{*}operation")) == 23
    for element in list(ours.iter()):
        if (
            element.get("name", "").removesuffix("Response") in OUR_OPERATIONS
            or element.get("value") == "LOCAL"
        ):
            element.getparent().remove(element)
    assert set(statements(ours)) == set(statements(original))
