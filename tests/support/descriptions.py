"""What two ads must agree on to be the same job."""

from gridherd.classad import parse
from gridherd.dialects.htcondor.quoting import split_arguments, split_environment

_VALUES = """
    JobUniverse Cmd Iwd In Out Err UserLog RequestCpus MinHosts MaxHosts ShouldTransferFiles
    WhenToTransferOutput TransferInput maxRunTime maxQTime AccountingGroup ProjectName
""".lower().split()


def essence(get):
    """`get` gives an expression for a name in lower case."""

    def value(name):
        return get(name) and get(name).evaluate(now=0)

    def clauses(name, word=""):
        return {clause.text for clause in get(name).clauses if word in clause.text} if get(name) else None

    memory = value("requestmemory")
    return {name: value(name) for name in _VALUES} | {
        "arguments": split_arguments(value("arguments"), new=True),
        "environment": split_environment(value("environment"), new=True),
        "memory": memory if isinstance(memory, int) else None,
        "removal": clauses("periodicremove"),
        "system": clauses("requirements", "OpSys"),
    }


def essences(ads):
    return [
        essence(lambda name, proc=proc: (text := ads.text(name, proc)) and parse(text))
        for proc in range(ads.count)
    ]
