# Run inside `gridherd sandbox --simulate --listen`, where no job's command is ever started.
set -eu
field() { python -c "import json, sys; print(json.load(sys.stdin)['$1'])"; }
url=$(gridherd status --json | field url)
within='/transactions/.*/(jobs|control|files)'
token=$(gridherd token create --scopes read,submit,control,admin)

cat > schemathesis.toml <<END
hooks = "schemathesis_hooks"

[[operations]]
include-path-regex = "^/v1/(events|grid/jobs/[^/]*)$"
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

# A made-up id would get no further than 404.
open=$(curl -sS -H "Authorization: Bearer $token" -X POST "$url/v1/transactions" | field id)
cat >> schemathesis.toml <<END
[[operations]]
include-path-regex = "$within"
parameters = { "path.transaction" = "$open" }
END
judge --include-path-regex "$within" --phases coverage,fuzzing
judge --exclude-path-regex "/watch$|/tokens|$within"
# Last, as it may revoke the token that it uses.
judge --include-path-regex /tokens
