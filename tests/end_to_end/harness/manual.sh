# Comes before the commands of a page of the manual.
set -eu -o pipefail

# What any page may assume to be there.
cp "$MRS_SOURCE/README.md" .
ln -s "$MRS_SOURCE/examples" .
mkdir books logs
printf 'to be or not to be\n' >books/hamlet.txt
printf 'call me what you will\nor do not call\n' >books/whale.txt
printf 'INFO started\nERROR disk full\nINFO stopped\n' >logs/day1.txt

stop_lasting() {
  set +x
  for id in $(jobs -rp | tac); do
    kill "$id" && wait "$id" || true
  done
}
trap stop_lasting EXIT

# Starts what a reader would leave running in another terminal, and waits until it prints $1.
leave_running() {
  local - ready=$1
  set +x
  shift
  printed=$(mktemp)
  "$(type -P mrs)" "$@" >"$printed" 2>&1 &
  for _ in {1..2000}; do
    grep -q "$ready" "$printed" && return
    kill -0 $! || break
    sleep 0.05
  done
  cat "$printed" >&2
  return 1
}

mrs() {
  case " $* " in
    *' --help '* | *' --once '*) command mrs "$@" ;;
    ' cluster up '*) leave_running '^export ' "$@" && eval "$(grep '^export ' "$printed")" ;;
    ' jobtracker '*) leave_running 'listening at' "$@" ;;
    ' tasktracker '*) leave_running 'connected to the JobTracker' "$@" ;;
    ' replicate '*) leave_running following "$@" ;;
    ' ui '* | ' audit tail --follow '*) leave_running . "$@" ;;
    *) command mrs "$@" ;;
  esac
}

set -x
