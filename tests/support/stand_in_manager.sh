#!/bin/sh
# Plays launchctl or schtasks, by the name that it is called under. It logs each call, and fails
# those whose verb is in the file `fail`. The file `report` is what it says of the service's state.
here=$(dirname "$0")
echo "$*" >>"$here/calls"
if grep -qxF -- "$1" "$here/fail" 2>/dev/null; then
  echo "Access is denied." >&2
  exit 5
fi

is_running() {
  pid=$(tail -n 1 "$here/pids")
  grep -qv ') Z ' "/proc/$pid/stat" 2>/dev/null
}

start() {
  program=$(cat "$here/program")
  "$program" run --service "$program" >/dev/null 2>&1 &
  echo $! >>"$here/pids"
}

case "$1 $2" in
  print\ gui/*/*) test -e "$here/loaded" ;;
  print-disabled*) cat "$here/report" 2>/dev/null || true ;;
  /Query*) test -e "$here/loaded" && { cat "$here/report" 2>/dev/null || true; } ;;
  enable*) rm -f "$here/report" ;;
  bootstrap*) touch "$here/loaded" && start ;;
  /Create*) touch "$here/loaded" && rm -f "$here/report" ;;
  kickstart*) is_running || start ;;
  /Run*) test -e "$here/loaded" && start ;;
  /Delete*) rm "$here/loaded" ;;
  bootout*)
    is_running && kill "$pid"
    while is_running; do sleep 0.01; done
    rm "$here/loaded"
    ;;
esac
