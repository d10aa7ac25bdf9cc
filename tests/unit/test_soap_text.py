"""BirdBath's requests, replies and ads."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree
from support.soap import ENVELOPE, plain, request, written

from gridherd.classad import parse
from gridherd.dialects.htcondor.sent_ads import expression_of
from gridherd.dialects.soap.ads import Item, attributes_of, input_files, items_of, template
from gridherd.dialects.soap.reading import MOST_DEPTH, MOST_ELEMENTS, Fault, read_request
from gridherd.dialects.soap.schema import OPERATIONS
from gridherd.dialects.soap.writing import Reply, write_fault, write_reply
from gridherd.model.api.problems import Problem

NIL = 'xmlns:i="http://www.w3.org/2001/XMLSchema-instance" i:nil="true"'
JOB = "<clusterId> 7 </clusterId><jobId>+0</jobId>"
PING = request("getVersionString")


def test_a_request_becomes_plain_values():
    inside = (
        f"<transaction><id>-5</id></transaction>{JOB}<name {NIL}/><offset>3</offset><data>aG\r\n k=</data>"
    )
    operation, arguments = read_request(request("sendFile", inside))
    assert operation.name == "sendFile"
    assert arguments == {
        "transaction": {"id": -5, "duration": None},
        "clusterId": 7,
        "jobId": 0,
        "name": None,
        "offset": 3,
        "data": b"hi",
    }


@pytest.mark.parametrize(
    ("encoding", "declared", "charset"),
    [
        ("utf-8-sig", "", None),
        ("utf-16", "", None),
        ("latin-1", "ISO-8859-1", None),
        ("latin-1", "", "latin1"),
    ],
)
def test_each_encoding_gives_the_same_text(encoding, declared, charset):
    text = request("getJobAds", "<constraint>é <!-- -->&amp;<![CDATA[<]]></constraint>").decode()
    text = f'<?xml version="1.0" encoding="{declared}"?>\r\n{text}' if declared else text
    assert read_request(text.encode(encoding), charset)[1]["constraint"] == "é &<"


@pytest.mark.parametrize(
    ("body", "code", "words"),
    [
        (b"", "Client", "not XML"),
        (PING[:-3], "Client", "not XML"),
        (b"<a/>", "Client", "not a SOAP 1.1 envelope"),
        (PING.replace(b"schemas.xmlsoap.org", b"www.w3.org/2003/05"), "VersionMismatch", "SOAP 1.1"),
        (
            PING.replace(b"<s:Body>", b'<s:Header><x s:mustUnderstand="1"/></s:Header><s:Body>'),
            "MustUnderstand",
            "header x",
        ),
        (ENVELOPE.format("").encode(), "Client", "one element"),
        (PING.replace(b"urn:condor", b"urn:other"), "Client", "no operation"),
        (request("newJob", "<transaction/>"), "Client", "newJob/clusterId is missing"),
        (request("newCluster", "<transaction>5</transaction>"), "Client", "must hold elements"),
        (request("getJobAd", JOB + JOB), "Client", "more than once"),
        (request("getJobAd", JOB + "<jobID/>"), "Client", "no part named jobID"),
        (request("beginTransaction", "<duration>2147483648</duration>"), "Client", "32 bits"),
        (request("removeJob", JOB + "<force-removal>no</force-removal>"), "Client", "one of true"),
        (request("sendFile", f"<transaction/>{JOB}<offset>0</offset><data>é</data>"), "Client", "base64"),
        (request("getJobAds", "<constraint>&other;</constraint>"), "Client", "not XML"),
        (request("getJobAds", "<a>" * MOST_DEPTH), "Client", "nested 32 deep"),
        (request("getJobAds", "<a/>" * MOST_ELEMENTS), "Client", "50,000 elements"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_call_is_a_fault(body, code, words):
    with pytest.raises(Fault, match=words) as raised:
        read_request(body)
    fault = etree.fromstring(write_fault(raised.value).encode())
    assert fault.findtext(".//faultcode") == f"SOAP-ENV:{code}"


@pytest.mark.parametrize(
    "declaration", ['[<!ENTITY e "text">]', '[<!ENTITY e SYSTEM "{0}">]', 'SYSTEM "{0}"']
)
def test_entities_and_dtds_are_refused(declaration, tmp_path):
    (path := tmp_path / "own").write_text('<!ENTITY e "text">')
    doctype = f"<!DOCTYPE s:Envelope {declaration.format(path.as_uri())}>"
    with pytest.raises(Fault, match="DOCTYPE"):
        read_request(doctype.encode() + request("getJobAds", "<constraint>&e;</constraint>"))


@given(st.integers(0, len(PING)), st.integers(0, 20), st.binary(max_size=5))
def test_a_damaged_request_is_a_call_or_a_fault(at, cut, added):
    try:
        assert read_request(PING[:at] + added + PING[at + cut :])[0].name == "getVersionString"
    except Fault as fault:
        assert etree.fromstring(write_fault(fault).encode()).findtext(".//faultstring")


@given(st.text(st.characters() | st.sampled_from("<&]>\r\n\0\x1b\udc80\uffff"), min_size=1))
def test_any_text_stays_text(text):
    reply = "".join(write_reply(OPERATIONS["holdJob"], Reply(message=text))).encode()
    allowed = [c in "\t\n\r" or " " <= c < "\ud800" or "\ue000" <= c < "\ufffe" or c > "\uffff" for c in text]
    expected = "".join(c if is_allowed else "\ufffd" for c, is_allowed in zip(text, allowed, strict=True))
    assert plain(etree.fromstring(reply).find(".//response")) == {"code": "SUCCESS", "message": expected}


@pytest.mark.parametrize(
    ("text", "type", "value"),
    [
        ("true", "BOOLEAN", "TRUE"),
        ("-3", "INTEGER", "-3"),
        ("2.5", "FLOAT", "2.500000"),
        ("1e-9", "FLOAT", "1e-09"),
        (r'"a\\b \"c\""', "STRING", 'a\\b "c"'),
        (r'Path == "a\\b"', "EXPRESSION", r'Path == "a\b"'),
        ("{1,2}", "EXPRESSION", "{ 1,2 }"),
        ("error", "ERROR", "error"),
    ],
)
def test_an_attribute_is_typed_and_comes_back_the_same(text, type, value):
    items = items_of([("Gone", parse("undefined")), ("A", parse(text))], 5.5)
    assert [item.name for item in items] == ["MyType", "TargetType", "ServerTime", "A"]
    assert items[-1] == ("A", f"{type}-ATTR", value)
    sent = request("discoverJobRequirements", written({"jobAd": [item._asdict() for item in items]}))
    ((name, back),) = attributes_of(Item(**item) for item in read_request(sent)[1]["jobAd"]).items()
    assert expression_of(name, back, "") == parse(text).text


def test_the_last_item_counts_and_the_owner_does_not():
    items = [Item(name, "STRING-ATTR", value) for name, value in [("Out", "a"), ("OWNER", "b"), ("out", "c")]]
    assert attributes_of(items) == {"out": "c"}


def test_a_job_needs_its_inputs_but_not_its_urls():
    texts = {"Cmd": "run", "In": "/dev/null", "TransferInput": "a, b,,http://x/c, a"}
    items = [Item(name, "STRING-ATTR", value) for name, value in texts.items()]
    assert input_files(items) == ["a", "b", "run"]
    assert input_files([*items, Item("TransferExecutable", "BOOLEAN-ATTR", "FALSE")]) == ["a", "b"]


@pytest.mark.parametrize("universe", ["LOCAL", "LOCALUNIVESE"])
def test_the_local_universe_has_two_spellings(universe):
    assert ("JobUniverse", "INTEGER-ATTR", "12") in template({}, universe, "", "", 0)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("JAVA", "", ""), "JAVA universe"),
        (("VANILLA", "'a", ""), "Unbalanced"),
        (("VANILLA", "", "1 +"), "Requ"),
    ],
)
def test_no_template_is_made_that_could_not_run(arguments, words):
    with pytest.raises(Problem, match=words):
        template({}, *arguments, 0)
