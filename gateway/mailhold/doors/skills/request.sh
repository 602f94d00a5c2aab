#!/bin/sh
# Usage: sh request.sh METHOD /v1/PATH, with a JSON body on standard input for POST and PUT.
# No argument can name a host, so the token goes to the gateway and nowhere else.
set -eu

fail() {
    echo "request.sh: $1" >&2
    exit 2
}

[ $# -eq 2 ] || fail "give a method and a path, such as: GET /v1/mail/status"
method=$1 path=$2
case $path in
    /v1/*) ;;
    *) fail "the path must start with /v1/" ;;
esac
case $method in
    GET | DELETE) set -- ;;
    POST | PUT) set -- --header 'Content-Type: application/json' --data-binary @- ;;
    *) fail "the method must be GET, POST, PUT or DELETE" ;;
esac

saved=$(CDPATH='' cd -- "$(dirname -- "$0")/../../.." && pwd)/mailhold
read_saved() {
    if [ -e "$saved/$1" ]; then tr -d ' \r\n' <"$saved/$1"; fi
}
url=${MAILHOLD_URL:-$(read_saved url)}
url=${url:-http://127.0.0.1:8761}
token=${MAILHOLD_TOKEN:-$(read_saved token)}
case $token in
    '') fail "no token. Ask the owner to set MAILHOLD_TOKEN or to put it in $saved/token" ;;
    *[!A-Za-z0-9_-]*) fail "the token has a stray character. Ask the owner to copy it again" ;;
esac

# The token is not an argument, since other users can list those.
exec curl --disable --silent --show-error --fail-with-body --globoff --noproxy '*' \
    --max-time 90 --config /dev/fd/3 --request "$method" "$@" --url "${url%/}$path" 3<<END
header = "Authorization: Bearer $token"
END
