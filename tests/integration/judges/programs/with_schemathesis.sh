# Run inside `gridherd sandbox --simulate --listen`, where no job's command is ever started.
set -eu
url=$(gridherd status --json | python -c 'import json, sys; print(json.load(sys.stdin)["url"])')
token=$(gridherd token create --scopes read,submit,control,admin)

cat > schemathesis.toml <<END
hooks = "schemathesis_hooks"

[[operations]]
include-path = "/v1/events"
parameters = { "query.wait" = 0 }
END

# A body that fits the schema may still name a queue that does not exist, and is rightly refused.
# And a transaction ends with its commit or its time-out, not only with a DELETE.
judge() {
    schemathesis run "$url/v1/openapi.json" --header "Authorization: Bearer $token" --no-color \
        --checks all --exclude-checks positive_data_acceptance,ensure_resource_availability \
        --max-examples "${EXAMPLES:-40}" --seed "${SEED:-1}" \
        --generation-database none --suppress-health-check all "$@"
}

# First, while the only job has ended: the watch of any other could last for ever.
qsub -sync y -b y sleep 0
judge --include-path-regex '/watch$' --phases coverage,fuzzing
qsub -b y -t 1-9 sleep 3600
judge --exclude-path-regex '/watch$|/tokens'
# Last, as it may revoke the token that it uses.
judge --include-path-regex /tokens
