"""The tables as a WSDL 1.1 document, in the wrapped document/literal style."""

from collections.abc import Iterable, Iterator

from lxml import etree
from lxml.builder import ElementMaker

from gridherd.dialects.soap.schema import BUILT_IN, NAMESPACE, OPERATIONS, RECORDS, WORDS, Field

_SERVICE, _PORT_TYPE = "condorSchedd", "condorScheddPortType"
_PREFIXES = {
    "wsdl": "http://schemas.xmlsoap.org/wsdl/",
    "soap": "http://schemas.xmlsoap.org/wsdl/soap/",
    "xsd": "http://www.w3.org/2001/XMLSchema",
    "condor": NAMESPACE,
}
_WSDL, _SOAP, _XSD = (
    ElementMaker(namespace=_PREFIXES[prefix], nsmap=_PREFIXES) for prefix in ("wsdl", "soap", "xsd")
)


def wsdl(address: str) -> bytes:
    """For a service at this URL."""
    messages = (
        _WSDL.message(_WSDL.part(name="parameters", element=f"condor:{name}"), name=name)
        for name, _ in _wrappers()
    )
    port = _WSDL.port(_SOAP.address(location=address), name=_SERVICE, binding=f"condor:{_SERVICE}")
    document = _WSDL.definitions(
        _WSDL.types(_XSD.schema(*_types(), targetNamespace=NAMESPACE, elementFormDefault="unqualified")),
        *messages,
        _WSDL.portType(*map(_abstract, OPERATIONS), name=_PORT_TYPE),
        _WSDL.binding(
            _SOAP.binding(style="document", transport="http://schemas.xmlsoap.org/soap/http"),
            *map(_bound, OPERATIONS),
            name=_SERVICE,
            type=f"condor:{_PORT_TYPE}",
        ),
        _WSDL.service(port, name=_SERVICE),
        name=_SERVICE,
        targetNamespace=NAMESPACE,
    )
    return etree.tostring(document, xml_declaration=True, encoding="UTF-8", pretty_print=True)


def _wrappers() -> Iterator[tuple[str, tuple[Field, ...]]]:
    for name, arguments, result in OPERATIONS.values():
        yield name, arguments
        yield f"{name}Response", (Field("response", result),)


def _types() -> Iterator[etree._Element]:
    for name, words in WORDS.items():
        choices = (_XSD.enumeration(value=str(word)) for word in words)
        yield _XSD.simpleType(_XSD.restriction(*choices, base="xsd:string"), name=name)
    for name, fields in RECORDS.items():
        yield _XSD.complexType(_sequence(fields), name=name)
    for name, fields in _wrappers():
        yield _XSD.element(_XSD.complexType(_sequence(fields)), name=name)


def _sequence(fields: Iterable[Field]) -> etree._Element:
    return _XSD.sequence(
        *(
            _XSD.element(
                name=field.name,
                type=f"{'xsd' if field.type in BUILT_IN else 'condor'}:{field.type}",
                minOccurs="0" if field.optional else "1",
                maxOccurs="unbounded" if field.repeated else "1",
                nillable=str(field.nillable).lower(),
            )
            for field in fields
        )
    )


def _abstract(name: str) -> etree._Element:
    return _WSDL.operation(
        _WSDL.input(message=f"condor:{name}"), _WSDL.output(message=f"condor:{name}Response"), name=name
    )


def _bound(name: str) -> etree._Element:
    ways = (_WSDL(way, _SOAP.body(parts="parameters", use="literal")) for way in ("input", "output"))
    return _WSDL.operation(_SOAP.operation(soapAction=""), *ways, name=name)
