import base64
import hashlib
import os
import time
from contextlib import closing

import pytest
from support.live import USER, LiveCluster, kill, wait_until
from support.rest import call
from support.soap import Soap, request, strings

from gridherd.dialects.soap.reading import MOST_BYTES
from gridherd.dialects.soap.schema import OPERATIONS, WORDS
from gridherd.wire.listening import Listening, write_listening

IDLE = strings(Cmd="/bin/true", Requirements="Nowhere")
QUIETLY = {"email_user": False, "email_admin": False}


@pytest.fixture(scope="module")
def soap(tmp_path_factory, forker):
    with closing(LiveCluster(tmp_path_factory.mktemp("soap"), forker=forker)) as live:
        write_listening(live.home, Listening("127.0.0.1", 0, plain=True))
        yield Soap(live.start())


def begin(soap, procs=1):
    """The arguments that name a new transaction, and those that name each of its jobs."""
    within = {"transaction": soap.do("beginTransaction", duration=60)}
    cluster = soap.do("newCluster", **within)
    numbers = [soap.do("newJob", **within, clusterId=cluster) for _ in range(procs)]
    return within, [{"clusterId": cluster, "jobId": number} for number in numbers]


def submit(soap, *ads):
    within, jobs = begin(soap, len(ads))
    for job, ad in zip(jobs, ads, strict=True):
        soap.do("submit", **within, **job, jobAd=ad)
    soap.do("commitTransaction", **within)
    return jobs


def ad_of(soap, job):
    return {item["name"]: item["value"] for item in soap.do("getJobAd", **job)}


def test_a_template_runs_and_stays_until_its_spool_is_closed(soap):
    arguments = {"owner": "another", "type": "VANILLA", "cmd": "/bin/echo", "args": "'a  b' $(Process)"}
    ad = soap.do("createJobTemplate", clusterId=0, jobId=0, **arguments)
    ad += strings(Iwd=str(soap.live.work), Out="out.$(Process)", Requirements="Memory > 1", Owner="another")
    jobs = submit(soap, ad, ad)
    wait_until(lambda: all(ad_of(soap, job)["JobStatus"] == "4" for job in jobs))
    assert soap.live.read("out.1") == "a  b 1\n"
    found = ad_of(soap, jobs[1])
    assert found["Owner"] == USER and found["Requirements"].startswith("(Memory > 1) && (TARGET.Arch")
    soap.do("closeSpool", **jobs[0])
    wait_until(lambda: soap.call("getJobAd", **jobs[0])[0] == "UNKNOWNJOB")
    assert ad_of(soap, jobs[1])["FilesRetrieved"] == "FALSE"


def test_a_spooled_ad_that_was_read_can_be_submitted_again(soap):
    (first,) = submit(soap, strings(Cmd="/bin/echo", Args="hi", Out="results/out"))
    (again,) = submit(soap, soap.do("getJobAd", **first))
    wait_until(lambda: ad_of(soap, again)["JobStatus"] == "4")
    assert {"name": "results/out", "size": "3"} in soap.do("listSpool", **again)


def declare(soap, new, name, content):
    checksum = {"hashType": "MD5HASH", "hash": hashlib.md5(content).hexdigest()}
    return soap.call("declareFile", **new, name=name, size=len(content), **checksum)


def send(soap, new, name, content, offset=0):
    return soap.call("sendFile", **new, name=name, offset=offset, data=base64.b64encode(content).decode())


def test_each_job_gets_its_own_files_and_its_outputs_keep_their_names(soap):
    within, jobs = begin(soap, 2)
    for job in jobs:
        for name, content in {
            "run": b"#!/bin/sh\ncat in *.d\n",
            "in": job["jobId"].encode(),
            "a b.d": b"!",
        }.items():
            assert (
                declare(soap, within | job, name, content)[0]
                == send(soap, within | job, name, content)[0]
                == "SUCCESS"
            )
        soap.do("submit", **within, **job, jobAd=strings(Cmd="/at/the/client/run", Out="results/$(Process)"))
    soap.do("commitTransaction", **within)
    wait_until(lambda: ad_of(soap, job)["JobStatus"] == "4")
    assert {"name": "results/1", "size": "2"} in soap.do("listSpool", **job)
    assert base64.b64decode(soap.do("getFile", **job, name="results/1", offset=0, length=2**31 - 1)) == b"1!"
    assert soap.call("getFile", **job, name="results/1", offset=3, length=1)[0] == "INVALIDOFFSET"
    for name in "nothing", "../spool.manifest", str(soap.live.home.spool):
        assert soap.call("getFile", **job, name=name, offset=0, length=1)[0] == "UNKNOWNFILE"
    other = with_token(soap, user="another")
    assert (
        other.call("listSpool", **job)[0]
        == other.call("getFile", **job, name="in", offset=0, length=1)[0]
        == "FAIL"
    )
    soap.do("closeSpool", **job)
    wait_until(lambda: soap.call("listSpool", **job)[0] == "UNKNOWNJOB")


def test_a_file_must_be_what_was_declared(soap):
    within, (job,) = begin(soap)
    new = within | job
    soap.do("submit", **new, jobAd=IDLE)
    assert [declare(soap, new, name, b"abcd")[0] for name in ("f", "./f", "../f", "/f", "")] == [
        *("SUCCESS", "ALREADYEXISTS", "FAIL", "FAIL", "FAIL")
    ]
    assert send(soap, new, "g", b"")[0] == "UNKNOWNFILE"
    assert send(soap, new, "f", b"cd", 2)[0] == "INVALIDOFFSET"
    assert "declared with 4 bytes" in send(soap, new, "f", b"abcde")[1]
    assert "checksum" in send(soap, new, "f", b"dcba")[1]
    send(soap, new, "f", b"ab")
    assert soap.do("listSpool", **new) == [{"name": "f", "size": "2"}]
    assert soap.call("commitTransaction", **within)[0] == "INCOMPLETE"
    send(soap, new, "f", b"cd", 2)
    soap.do("commitTransaction", **within)
    assert soap.do("listSpool", **job) == [{"name": "f", "size": "4"}]


def test_a_cluster_is_spooled_whole_or_not_at_all_and_can_be_dropped_with_its_files(soap):
    within, jobs = begin(soap, 2)
    declare(soap, within | jobs[0], "unsent", b"a")
    for job in jobs:
        soap.do("submit", **within, **job, jobAd=IDLE + strings(Iwd="/"))
    assert "a cluster of their own" in soap.call("commitTransaction", **within)[1]
    soap.do("removeCluster", **within, clusterId=job["clusterId"])
    assert soap.call("commitTransaction", **within)[:2] == ("SUCCESS", "Success")


def test_a_transaction_is_unseen_until_its_commit_which_can_be_repeated_after_a_crash(soap):
    within, (job,) = begin(soap)
    lost, _ = begin(soap)
    soap.do("submit", **within, **job, jobAd=IDLE)
    soap.do("holdJob", **within, **job, reason="<later>", **QUIETLY, system_hold=False)
    assert soap.call("getJobAd", **within, **job)[0] == "UNKNOWNJOB"
    first = soap.call("commitTransaction", **within)
    kill(soap.live.daemon_pids()["master"])
    soap.live.up()
    assert soap.call("commitTransaction", **within) == first and first[0] == "SUCCESS"
    assert soap.call("commitTransaction", **lost)[0] == "INVALIDTRANSACTION"
    assert ad_of(soap, job)["HoldReason"].startswith("<later>")


def test_rest_cannot_commit_a_transaction_without_its_jobs(soap):
    id = begin(soap)[0]["transaction"]["id"]
    assert call(soap.live, "POST", f"transactions/soap:{os.geteuid()}:{id}/commit")[0] == 404


def test_time_outs_are_capped_and_end_a_transaction(soap):
    transaction = soap.do("beginTransaction", duration=2**31 - 1)
    assert transaction["duration"] == "3600"
    assert soap.do("extendTransaction", transaction=transaction, duration=0)["duration"] == "1"
    # Each look winds its clock again.
    idle = {"transaction": {"id": transaction["id"]}}
    wait_until(lambda: time.sleep(1.05) or soap.call("newCluster", **idle)[0] == "INVALIDTRANSACTION")
    within, (job,) = begin(soap)
    soap.do("abortTransaction", **within)
    assert soap.call("submit", **within, **job, jobAd=IDLE)[0] == "INVALIDTRANSACTION"


def test_each_failure_of_a_submission_has_its_code_and_reason(soap):
    within, (job, other) = begin(soap, 2)
    for arguments, code, words in [
        (job | {"clusterId": 99999, "jobAd": IDLE}, "UNKNOWNCLUSTER", "no cluster 99999"),
        (job | {"jobId": -1, "jobAd": IDLE}, "UNKNOWNJOB", ".-1"),
        (job, "FAIL", "needs a Cmd"),
        (job | {"jobAd": IDLE + strings(Rank="1 +")}, "FAIL", "Rank is not an expression"),
        (job | {"jobAd": IDLE + strings(Requirements='OpSys == "WINNT51"')}, "FAIL", "NTDomain"),
        (job | {"jobAd": IDLE + strings(Owner="another")}, "SUCCESS", "and not another"),
        (job | {"jobAd": IDLE}, "ALREADYEXISTS", "submitted already"),
    ]:
        found, message, _ = soap.call("submit", **within, **arguments)
        assert found == code and words in message
    assert soap.call("commitTransaction", **within)[0] == "INCOMPLETE"
    soap.do("submit", **within, **other, jobAd=IDLE)
    assert soap.call("commitTransaction", **within)[1] == f"2 job(s) submitted to cluster {job['clusterId']}"


def test_a_commit_that_fails_says_so_and_changes_nothing(soap):
    (doomed,) = submit(soap, IDLE)
    within, (job,) = begin(soap)
    soap.do("submit", **within, **job, jobAd=IDLE)
    soap.do("releaseJob", **within, **doomed, **QUIETLY)
    soap.do("removeCluster", clusterId=doomed["clusterId"])
    for _ in range(2):
        code, message, _ = soap.call("commitTransaction", **within)
        assert code == "UNKNOWNJOB" and "not in the queue" in message
    assert soap.call("getJobAd", **job)[0] == "UNKNOWNJOB"
    assert soap.call("newCluster", **within)[0] == "FAIL"


def test_a_transaction_keeps_its_order_and_can_drop_a_cluster(soap):
    ad = IDLE + strings(Batch="replaced")
    submit(soap, ad)
    within, (job,) = begin(soap)
    soap.do("removeJobs", **within, constraint='Batch == "replaced"')
    soap.do("submit", **within, **job, jobAd=ad)
    dropped = {"clusterId": soap.do("newCluster", **within)}
    soap.do("submit", **within, **dropped, jobId=soap.do("newJob", **within, **dropped), jobAd=ad)
    soap.do("removeCluster", **within, **dropped)
    soap.do("commitTransaction", **within)
    assert (
        soap.live.sh("""condor_q -constraint 'Batch == "replaced"' -af ClusterId""")
        == f"{job['clusterId']}\n"
    )


def test_control_by_constraint_and_a_long_listing(soap):
    jobs = submit(soap, *[IDLE] * 30)
    ours = f"ClusterId == {jobs[0]['clusterId']}"
    soap.do("holdJob", **jobs[0], **QUIETLY, system_hold=False)
    code, message, count = soap.call("holdJobs", constraint=f"{ours} && ProcId < 5")
    assert (code, count) == ("SUCCESS", "4") and ".0: it is held already" in message
    assert len(soap.do("getJobAds", constraint=f"{ours} && JobStatus == 1")) == 25
    assert soap.do("releaseJobs", constraint=ours) == "5"
    code, message, _ = soap.call("releaseJob", **jobs[0], **QUIETLY)
    assert code == "FAIL" and "not held" in message
    code, message, _ = soap.call("holdJob", **jobs[0], **QUIETLY, system_hold=True)
    assert code == "FAIL" and "system-hold is not supported" in message
    assert soap.call("getJobAds", constraint="1 +")[0] == soap.call("removeJobs", constraint="")[0] == "FAIL"
    assert soap.do("removeJobs", constraint=ours) == "30"
    assert soap.call("removeCluster", clusterId=jobs[0]["clusterId"])[0] == "UNKNOWNCLUSTER"


def test_a_forced_removal_waits_neither_for_the_job_nor_for_its_files_to_be_fetched(soap):
    script = "-c 'trap \"\" TERM; echo > trapped; sleep 100'"
    staying = strings(LeaveJobInQueue="true", Iwd=str(soap.live.work))
    job, idle = submit(soap, strings(Cmd="/bin/sh", Arguments=script) + staying, IDLE + staying)
    soap.live.wait_for_state(job["clusterId"], "running")
    wait_until(lambda: soap.live.read("trapped"))
    soap.do("removeJob", **job, force_removal=False)
    assert ad_of(soap, job)["JobStatus"] == "3"
    for each in job, idle:
        soap.do("removeJob", **each, force_removal=True)
        assert soap.call("getJobAd", **each)[0] == "UNKNOWNJOB"


def with_token(soap, **terms):
    return Soap(soap.live, soap.live.client.create_token(**terms)["token"])


def test_each_operation_needs_a_token_and_its_scope(soap):
    blanks = {"int": 1, "boolean": False, "string": "false", "Transaction": {}}
    blanks |= {type: words[0] for type, words in WORDS.items() if words}

    def allowed(scope):
        client = with_token(soap, scopes=[scope])
        return {
            name
            for name, fields, _ in OPERATIONS.values()
            if "needs a token with the scope"
            not in client.call(name, **{f.name: blanks[f.type] for f in fields if not f.optional})[1]
        }

    anyones = allowed("admin")
    assert anyones == {"getVersionString", "getPlatformString"}
    assert allowed("read") - anyones == {"getJobAd", "getJobAds", "getFile", "listSpool"}
    assert not [
        name for name in allowed("submit") if name.startswith(("hold", "release", "remove", "getJob"))
    ]
    assert allowed("control").isdisjoint({"newCluster", "newJob", "submit", "declareFile", "sendFile"})
    assert Soap(soap.live, "").exchange("POST", "/soap", request("getVersionString"))[0] == 401


def test_another_user_gets_neither_a_job_nor_its_secrets_nor_a_transaction(soap):
    (job,) = submit(soap, IDLE + strings(Secret="s"))
    within, _ = begin(soap)
    other = with_token(soap, user="another")
    seen = ad_of(other, job)
    assert seen["Owner"] == USER and "Secret" not in seen and "/bin/true" not in seen.values()
    assert not other.do("getJobAds", constraint='Secret == "s"')
    assert len(with_token(soap).do("getJobAds", constraint='Secret == "s"')) == 1
    assert "another user's" in other.call("removeJob", **job, force_removal=True)[1]
    assert other.do("removeJobs", constraint="true") == "0"
    for operation in "newCluster", "commitTransaction", "abortTransaction":
        assert other.call(operation, **within)[0] == "INVALIDTRANSACTION"
    own = other.do("beginTransaction", duration=60)
    assert "cannot run jobs as another" in other.call("newCluster", transaction=own)[1]


def test_the_paths_and_the_limit(soap):
    assert soap.exchange("GET", "/soap?wsdl") == soap.exchange("GET", "/condorSchedd.wsdl")
    assert b'location="http://master/soap"' in soap.exchange("GET", "/soap?wsdl")[1]
    assert b"$CondorVersion" in soap.exchange("POST", "/", request("getVersionString"))[1]
    assert soap.do("getPlatformString").startswith("$CondorPlatform")
    status, body = soap.exchange("POST", "/soap", b" " * (MOST_BYTES + 1))
    assert status == 413 and b"32 MiB" in body
    assert soap.exchange("POST", "/soap", b"{}")[0] == 500
