"""The types and operations. Requests are read, and replies and the WSDL written, from these tables alone."""

from enum import StrEnum
from typing import NamedTuple

NAMESPACE = "urn:condor"
ENVELOPE = "http://schemas.xmlsoap.org/soap/envelope/"
INT, LONG, BOOLEAN, STRING, BYTES = "int", "long", "boolean", "string", "base64Binary"
BUILT_IN = INT, LONG, BOOLEAN, STRING, BYTES


class Code(StrEnum):
    SUCCESS = "SUCCESS"
    FAIL = "FAIL"
    INVALID_TRANSACTION = "INVALIDTRANSACTION"
    UNKNOWN_CLUSTER = "UNKNOWNCLUSTER"
    UNKNOWN_JOB = "UNKNOWNJOB"
    UNKNOWN_FILE = "UNKNOWNFILE"
    INCOMPLETE = "INCOMPLETE"
    INVALID_OFFSET = "INVALIDOFFSET"
    ALREADY_EXISTS = "ALREADYEXISTS"


class Kind(StrEnum):
    INTEGER = "INTEGER-ATTR"
    FLOAT = "FLOAT-ATTR"
    STRING = "STRING-ATTR"
    EXPRESSION = "EXPRESSION-ATTR"
    BOOLEAN = "BOOLEAN-ATTR"
    UNDEFINED = "UNDEFINED-ATTR"
    ERROR = "ERROR-ATTR"


class Field(NamedTuple):
    name: str
    type: str
    optional: bool = False
    nillable: bool = False
    repeated: bool = False


class Operation(NamedTuple):
    name: str
    arguments: tuple[Field, ...]
    # A `Status`, or a record of one and a value.
    result: str = "Status"


def _maybe(name: str, type: str) -> Field:
    return Field(name, type, optional=True, nillable=True)


def _array(type: str) -> tuple[Field, ...]:
    return (Field("item", type, optional=True, nillable=True, repeated=True),)


# Copies of Condor's WSDL spell the local universe in both ways.
UNIVERSES = {
    "STANDARD": 1,
    "VANILLA": 5,
    "SCHEDULER": 7,
    "MPI": 8,
    "GRID": 9,
    "JAVA": 10,
    "PARALLEL": 11,
    "LOCALUNIVESE": 12,
    "VM": 13,
    "LOCAL": 12,
}
# Strings, each with the values that it may have. With none, it may have any.
WORDS: dict[str, tuple[str, ...]] = {
    "Requirement": (),
    "StatusCode": tuple(Code),
    "ClassAdAttrType": tuple(Kind),
    "HashType": ("NOHASH", "MD5HASH"),
    "UniverseType": tuple(UNIVERSES),
}

_STATUS = Field("status", "Status")
RECORDS: dict[str, tuple[Field, ...]] = {
    "Status": (Field("code", "StatusCode"), _maybe("message", STRING), _maybe("next", "Status")),
    "Transaction": (Field("id", INT, optional=True), Field("duration", INT, optional=True)),
    "ClassAdStructAttr": (Field("name", STRING), Field("type", "ClassAdAttrType"), Field("value", STRING)),
    "FileInfo": (Field("name", STRING), Field("size", LONG)),
    "ClassAdStruct": _array("ClassAdStructAttr"),
    "ClassAdStructArray": _array("ClassAdStruct"),
    "Requirements": _array("Requirement"),
    "FileInfoArray": _array("FileInfo"),
    "StringAndStatus": (_STATUS, _maybe("message", STRING)),
    "IntAndStatus": (_STATUS, Field("integer", INT, optional=True)),
    "TransactionAndStatus": (_STATUS, Field("transaction", "Transaction", optional=True)),
    "ClassAdStructAndStatus": (_STATUS, _maybe("classAd", "ClassAdStruct")),
    "ClassAdStructArrayAndStatus": (_STATUS, _maybe("classAdArray", "ClassAdStructArray")),
    "RequirementsAndStatus": (_STATUS, _maybe("requirements", "Requirements")),
    "Base64DataAndStatus": (_STATUS, _maybe("data", BYTES)),
    "FileInfoArrayAndStatus": (_STATUS, _maybe("info", "FileInfoArray")),
}

_WITHIN, _MAYBE_WITHIN = Field("transaction", "Transaction"), _maybe("transaction", "Transaction")
_CLUSTER = Field("clusterId", INT)
_JOB = _CLUSTER, Field("jobId", INT)
_DURATION, _OFFSET = Field("duration", INT), Field("offset", INT)
_AD, _NAME, _REASON = _maybe("jobAd", "ClassAdStruct"), _maybe("name", STRING), _maybe("reason", STRING)
_MAIL = Field("email-user", BOOLEAN), Field("email-admin", BOOLEAN)
_FILE = Field("size", INT), Field("hashType", "HashType"), _maybe("hash", STRING)
_PROGRAM = Field("type", "UniverseType"), *(_maybe(name, STRING) for name in ("cmd", "args", "requirements"))
_BY_CONSTRAINT = _MAYBE_WITHIN, Field("constraint", STRING), _REASON

_OPERATIONS = (
    Operation("getVersionString", (), "StringAndStatus"),
    Operation("getPlatformString", (), "StringAndStatus"),
    Operation("beginTransaction", (_DURATION,), "TransactionAndStatus"),
    Operation("extendTransaction", (_WITHIN, _DURATION), "TransactionAndStatus"),
    Operation("commitTransaction", (_WITHIN,)),
    Operation("abortTransaction", (_WITHIN,)),
    Operation("newCluster", (_WITHIN,), "IntAndStatus"),
    Operation("newJob", (_WITHIN, _CLUSTER), "IntAndStatus"),
    Operation("createJobTemplate", (*_JOB, _maybe("owner", STRING), *_PROGRAM), "ClassAdStructAndStatus"),
    Operation("discoverJobRequirements", (_AD,), "RequirementsAndStatus"),
    Operation("submit", (_WITHIN, *_JOB, _AD), "RequirementsAndStatus"),
    Operation("removeCluster", (_MAYBE_WITHIN, _CLUSTER, _REASON)),
    Operation("removeJob", (_MAYBE_WITHIN, *_JOB, _REASON, Field("force-removal", BOOLEAN))),
    Operation("holdJob", (_MAYBE_WITHIN, *_JOB, _REASON, *_MAIL, Field("system-hold", BOOLEAN))),
    Operation("releaseJob", (_MAYBE_WITHIN, *_JOB, _REASON, *_MAIL)),
    Operation("getJobAd", (_MAYBE_WITHIN, *_JOB), "ClassAdStructAndStatus"),
    Operation("getJobAds", (_MAYBE_WITHIN, _maybe("constraint", STRING)), "ClassAdStructArrayAndStatus"),
    Operation("declareFile", (_WITHIN, *_JOB, _NAME, *_FILE)),
    Operation("sendFile", (_WITHIN, *_JOB, _NAME, _OFFSET, _maybe("data", BYTES))),
    Operation("getFile", (_MAYBE_WITHIN, *_JOB, _NAME, _OFFSET, Field("length", INT)), "Base64DataAndStatus"),
    Operation("listSpool", (_MAYBE_WITHIN, *_JOB), "FileInfoArrayAndStatus"),
    Operation("closeSpool", (_MAYBE_WITHIN, *_JOB)),
    Operation("requestReschedule", ()),
    # gridherd's own.
    Operation("holdJobs", _BY_CONSTRAINT, "IntAndStatus"),
    Operation("releaseJobs", _BY_CONSTRAINT, "IntAndStatus"),
    Operation("removeJobs", (*_BY_CONSTRAINT, _maybe("force-removal", BOOLEAN)), "IntAndStatus"),
)
OPERATIONS = {operation.name: operation for operation in _OPERATIONS}
