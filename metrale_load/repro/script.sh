#!/bin/sh
# {{ title|comment }}
# Sent {{ found.arrangement }}, {{ found.sign.value }}.
# That was so in {{ found.hits|length }} of {{ found.tries }} tries.
{% for caution in found.cautions %}
# {{ caution|comment }}
{% endfor %}
#
# Usage: [API_KEY=...] [CURL_CA_BUNDLE=...] [ROUNDS=N] sh THIS_FILE [ROOT_URL]
# Exits with 1 if the fault showed, 0 if it did not, and 3 if requests failed.

url=${1:-}
[ -n "$url" ] || url={{ endpoint.url|quoted }}
rounds=${ROUNDS:-{{ rounds }}}

{% for name, body in bodies %}
# {{ "The request whose reply goes wrong" if loop.first else "Another request" }}: {{ name|comment }}
body_{{ loop.index0 }}() { printf '%s' {{ body }}; }

{% endfor %}
# send PATH SECONDS. The key goes by a descriptor, to keep it out of the process list.
send() {
    curl --silent --globoff --max-time "$2" --write-out '\nHTTP %{http_code}\n' --data-binary @- \
        --header 'Expect:' --header @/dev/fd/3 --url "${url%/}$1" 3<<HEADERS
Content-Type: application/json
${API_KEY:+Authorization: Bearer $API_KEY}
HEADERS
}

# A streamed or whole reply, on one line. Its text stays escaped as in JSON.
words() {
    LC_ALL=C awk '
    /^HTTP [0-9]+$/ { status = $2; next }
    {
        rest = $0
        while (match(rest, /"[a-z_]+": *("([^"\\]|\\.)*"|[0-9]+)/)) {
            pair = substr(rest, RSTART + 1, RLENGTH - 1); rest = substr(rest, RSTART + RLENGTH)
            key = substr(pair, 1, index(pair, "\"") - 1); sub(/^[^:]*: */, "", pair)
            if (pair ~ /^"/) { pair = substr(pair, 2, length(pair) - 2); all[key] = all[key] pair }
            last[key] = pair
        }
    }
    END {
        finish = last["finish_reason"] last["status"]
        thoughts = ("reasoning_content" in all) ? all["reasoning_content"] : all["reasoning"]
        line = "\"" thoughts all["content"] all["text"] all["name"] all["arguments"] "\" finish=" finish
        line = line " completion_tokens=" (last["completion_tokens"] + 0) " prompt_tokens=" (last["prompt_tokens"] + 0) " "
        if (status != 200 || finish == "") line = "failed: HTTP " status " " all["message"] " " line
        gsub(/\\u003c/, "<", line); gsub(/\\u003e/, ">", line); gsub(/\\u0026/, "\\&", line)
        gsub(/[\001-\037\177]|\302[\200-\237]/, "?", line)
        print line
    }'
}

show() { printf '%s: %s\n' "$1" "$2" | sed 's/##\([A-Za-z]*\[\)/#\\#\1/g'; }

attempt() {
{% for call in found.arrangement.before %}
    {{ sends[call] }} >/dev/null
{% endfor %}
{% for delay, call in delays %}
    {{ "( sleep %.3f; %s )"|format(delay, sends[call]) if delay else sends[call] }} {{ "| words" if loop.last else ">/dev/null &" }}
{% endfor %}
    wait
}

faulty() {
{% if telltales %}
    case $1 in
{% if not by_failure %}
        failed*) false ;;
{% endif %}
{% for telltale in telltales %}
        {{ "" if by_failure else "*" }}{{ telltale|quoted }}*) true ;;
{% endfor %}
        *) false ;;
    esac
{% else %}
    case $alone$1 in failed*|"$alone"failed*) false ;; *) [ "$1" != "$alone" ] ;; esac
{% endif %}
}

# A new salt gives each round an empty prefix cache, where the server takes one.
stamp=$(date +%s)-$$
shown=0 failed=0 round=0
{% if found.arrangement.others %}
salt=$stamp-0-
alone=$({{ sends[subject] }} | words)
show 'alone          ' "$alone"
case $alone in failed*) failed=1 ;; esac
{% endif %}
while [ "$round" -lt "$rounds" ]; do
    round=$((round + 1))
    salt=$stamp-$round-
    reply=$(attempt)
    if faulty "$reply"; then
        shown=$((shown + 1))
        show "round $round, FAULTY" "$reply"
    else
        case $reply in failed*) failed=1 ;; esac
        show "round $round        " "$reply"
    fi
done
echo "The fault showed in $shown of $rounds rounds."
[ "$shown" -eq 0 ] || exit 1
[ "$failed" -eq 0 ] || exit 3
