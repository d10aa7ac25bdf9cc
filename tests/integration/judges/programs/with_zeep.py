"""BirdBath's usual order of calls. The argument is the WSDL's path or URL."""

import hashlib
import json
import os
import sys
import time

import requests
import zeep

session = requests.Session()
session.trust_env = False
session.headers["Authorization"] = f"Bearer {os.environ['TOKEN']}"
client = zeep.Client(sys.argv[1], transport=zeep.Transport(session=session))
# gridherd's WSDL has the server's address, and Condor's only a placeholder.
is_served = sys.argv[1].startswith("http")
service = (
    client.service if is_served else client.create_service("{urn:condor}condorSchedd", os.environ["URL"])
)

TEXT = "".join(f"line {number} é\n" for number in range(20_000)).encode()
PART = 100_000
QUIETLY = {"email-user": False, "email-admin": False}


def call(operation, **arguments):
    reply = service[operation](**arguments)
    status = getattr(reply, "status", reply)
    assert status.code == "SUCCESS", status
    return reply


def ad():
    return {item.name: item.value for item in call("getJobAd", **job).classAd.item}


transaction = call("beginTransaction", duration=60).transaction
cluster = call("newCluster", transaction=transaction).integer
job = {"clusterId": cluster, "jobId": call("newJob", transaction=transaction, clusterId=cluster).integer}
new = job | {"transaction": transaction}

call(
    "declareFile",
    **new,
    name="in.txt",
    size=len(TEXT),
    hashType="MD5HASH",
    hash=hashlib.md5(TEXT).hexdigest(),
)
for offset in range(0, len(TEXT), PART):
    call("sendFile", **new, name="in.txt", offset=offset, data=TEXT[offset : offset + PART])
script = f"-c 'until [ -e {os.getcwd()}/go ]; do sleep 0.02; done; tr a-z A-Z < in.txt > loud.txt; echo done'"
template = call("createJobTemplate", **job, type="VANILLA", cmd="/bin/sh", args=script).classAd
for name, value in ("Out", "out.$(Process)"), ("Requirements", "Memory > 1"):
    template.item.append({"name": name, "type": "STRING-ATTR", "value": value})
call("submit", **new, jobAd=template)
call("commitTransaction", transaction=transaction)
call("requestReschedule")

call("holdJob", **job, reason="a <pause>", **QUIETLY, **{"system-hold": False})
held = ad()
call("releaseJob", **job, **QUIETLY)
open("go", "w").close()
while (status := ad()["JobStatus"]) != "4":
    assert status != "5", ad()
    time.sleep(0.05)

sizes = {file.name: file.size for file in call("listSpool", **job).info.item}
files = {name: call("getFile", **job, name=name, offset=0, length=size).data for name, size in sizes.items()}
listed = len(call("getJobAds", constraint="JobStatus == 4").classAdArray.item)
call("closeSpool", **job)
print(
    json.dumps(
        {
            "held": [held["JobStatus"], held["HoldReason"].partition(" (")[0]],
            "files": sorted(files),
            "output": files["out.0"].decode(),
            "is_loud": files["loud.txt"] == TEXT.upper(),
            "listed": listed,
        }
    )
)
