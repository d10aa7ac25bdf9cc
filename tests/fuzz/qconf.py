"""`qconf`, and jobs under the new settings. The first line picks the option; the rest is its file."""

from support.commands import answer, output

from fuzz.furnished import cluster_on_loan, start_and_delete
from gridherd.core import configuring
from gridherd.dialects.gridengine.config import objects
from gridherd.dialects.gridengine.config.forms import Form
from gridherd.model.codec import decode, encode
from gridherd.model.refusals import Refused

# Each with the option that shows what it has stored.
ACTIONS = {
    "Aq": ("-Aq global", "-sq *"),
    "Mq": ("-Mq global", "-sq *"),
    "Me": ("-Me global", "-se *"),
    "Mhgrp": ("-Mhgrp global", "-shgrp_tree @big"),
    "Mp": ("-Mp global", "-sp *"),
    "Mckpt": ("-Mckpt global", "-sckpt *"),
    "Mu": ("-Mu global", "-su *"),
    "Mprj": ("-Mprj global", "-sprj *"),
    "Muser": ("-Muser global", "-suser *"),
    "Mc": ("-Mc global", "-sc"),
    "Msconf": ("-Msconf global", "-ssconf"),
    "Mconf": ("-Mconf global", "-sconf"),
    "Arqs": ("-Arqs global", "-srqs"),
    **{f"{letter}attr": (f"-{letter}attr queue global all.q", "-sq *") for letter in "AMDR"},
}
JOBS = "-l h_rt=60,lic=1,h_vmem=1G -ckpt saver", "-pe ring 2-8 -P astro -R y"

SEEDS = [
    "Aq\nqname new.q\nhostlist node1 \\\n @big\nslots 2,[node1=3],[@big=1]\n"
    "subordinate_list low.q=1\nh_rt 1:0:0",
    "Mq\nqname all.q\nhostlist @allhosts\npe_list ring\nckpt_list saver\nprolog a '$job_id' \"$(b $host)\"\n"
    "subordinate_list slots=2(low.q:1:sr)\ncomplex_values licence=2\nh_vmem 4G\nuser_lists staff",
    "Me\nhostname node1\ncomplex_values gpu=2(0 1),h_vmem=8G,slots=3,licence=1\nxprojects astro",
    "Mhgrp\n\ufeffgroup_name @big\r\n# A comment\r\nhostlist node1,node9\r\n",
    "Mp\npe_name ring\nslots 9\nallocation_rule 2\nstart_proc_args /s $pe_hostfile\ncontrol_slaves TRUE",
    "Mckpt\nckpt_name saver\ninterface application-level\nckpt_command /c $job_pid\nsignal USR1\nwhen xsm",
    "Mu\nname staff\ntype ACL\nentries alice,@users",
    "Mprj\nname astro\nfshare 10\nacl staff",
    "Muser\nname alice\nfshare 3\ndefault_project astro",
    "Mc\nlicence lic DOUBLE <= YES JOB 0.5 0\nkind k RESTRING == F NO NONE 9\n"
    "h_rt h_rt TIME <= YES NO 0:9:0 0",
    "Msconf\nmaxujobs 1\nparams MONITOR=1,DURATION_OFFSET=5\nhalftime 24\nmax_reservation 2\nreserve_after 9",
    "Mconf\nmax_unheard 0:5:0\nmax_aj_tasks 9\nspool_quota 1G\nhistory_days 7\nepilog /e",
    "Arqs\n{\nname q\nenabled true\nlimit name a users {*, !@staff} hosts {@big} to slots=$num_proc*2\n}",
    "Arqs\n{\nname q\ndescription d\nlimit projects astro pes ring queues *.q to licence=1,h_vmem=2G\n}",
    "Aattr\ncomplex_values [node1=licence=1]\nsubordinate_list low.q",
    "Dattr\npe_list ring",
]
WORDS = [
    f"\n{name} " for form in vars(objects).values() if isinstance(form, Form) for name in form.attributes
]
WORDS += [f",{name}=" for name in "slots h_rt h_stack gpu num_proc mem_free exclusive arch hostname".split()]
WORDS += "infinity nan 1e99 -1 0.0 2147483647 NONE [node1= [@big= (0-3) é ² INT BOOL MEMORY HOST EXCL".split()


def accepts(text):
    line, _, content = text.partition("\n")
    if line not in ACTIONS:
        return False
    load, show = ACTIONS[line]
    with cluster_on_loan() as cluster:
        before = cluster.state.settings
        if answer(cluster, f"qconf {load}", files={"global": content}).code:
            assert cluster.state.settings is before
            return False
        output(cluster, f"qconf {show}")
        changed = [setting for setting in cluster.state.settings if setting is not _like(setting, before)]
        for setting in changed:
            assert decode(encode(setting), type(setting)) == setting
        for options in JOBS:
            _run_job(cluster, options)
        undoing = {(type(setting), setting.name): _like(setting, before) for setting in (*changed, *before)}
        configuring.apply(cluster.state, undoing)
        cluster.run()
    return True


def _like(setting, settings):
    return settings.all(type(setting)).get(setting.name)


def _run_job(cluster, options):
    try:
        id = cluster.submit(options, key=str(cluster.state.last_job_id))
    except Refused:
        return
    output(cluster, "qstat -F")
    output(cluster, "qquota")
    start_and_delete(cluster, id)
