#!/usr/bin/env bash
# A job's side of a machine. The runner copies this into an empty folder, and calls it as: machine.sh VERB ARGUMENT...
# All state is in that folder, so that a runner may lose its connection, or be replaced, between any two calls.
#
#   kerata/    Kerata itself          work/      the command's working folder
#   setup      the set-up script      restore/   what the command wrote on earlier machines
#   log        all output             baseline   the list of work/ before the command
#   lock       held while supervised  result     how it ended
set -euo pipefail
CDPATH='' cd -- "$(dirname -- "$0")"
root=$PWD

# install < ARCHIVE
verb_install() {
  cat > archive
  rm -rf kerata
  mkdir kerata
  tar -xf archive -C kerata --strip-components=1 --no-same-owner
  rm archive
}

# link PREFIX: uses a Kerata that is on this machine already.
verb_link() { ln -sfn -- "$1" kerata; }

# unpack FOLDER < TAR
verb_unpack() {
  rm -rf -- "$1"
  mkdir -- "$1"
  tar -xf - -C "$1" --no-same-owner --warning=no-timestamp
}

# setup < SCRIPT
verb_setup() {
  cat > setup
  chmod +x setup
}

# start MACHINE DEADLINE LIBTPU COMMAND...: leaves the command running, in a session of its own. Only once.
verb_start() {
  exec 9> lock
  flock -n 9 && [[ ! -e log ]] || return 0
  : > log
  KERATA_MACHINE=$1 setsid bash "$root/machine.sh" supervise "${@:2}" < /dev/null >> log 2>&1 &
}

verb_stop() { if supervised; then kill -TERM "$(< supervisor)"; fi; }

# poll OFFSET LIMIT: prints a line with the phase and any exit code, then a piece of the log.
verb_poll() {
  if [[ ! -e log ]]; then
    echo new
    return
  elif supervised; then
    if [[ -e baseline ]]; then echo running; else echo preparing; fi
  elif [[ -s result ]]; then
    cat result
  elif [[ -e result ]]; then
    echo disk-full
  else
    echo vanished
  fi
  dd if=log iflag=skip_bytes,count_bytes skip="$1" count="$2" bs=64K status=none
}

# fetch PATTERN... < LIST: prints a tar of `list`, which names all that the command has written, and of those `files`
# that LIST, the last one fetched, lacks. Hard links hold the files, since a checkpoint may be replaced at any moment.
verb_fetch() {
  export LC_ALL=C
  local filter=(! -name '.kerata-*.partial' ! -name .lock) pattern
  for pattern; do filter+=(! -path "./$pattern" ! -path "./$pattern/*"); done
  snapshot=$(mktemp -d "$root/snapshot.XXXXXX") # Nothing is shared: a fetch that lost its connection may still run.
  trap 'rm -rf -- "$snapshot"' EXIT
  cd -- "$snapshot"
  mkdir -p parcel/files
  cat > known
  if [[ -e ../baseline ]]; then
    for _ in 1 2 3 4 5; do
      if hold_changes "${filter[@]}" 2> /dev/null; then
        mv list parcel # Without it, the runner takes these files as additions, and deletes none.
        break
      fi
    done
  fi
  tar -cf - --hard-dereference --ignore-failed-read -C parcel . || (($? == 1)) # 1: a file grew meanwhile.
}

hold_changes() {
  local failed=0
  list_work "$@" | comm -z -23 - ../baseline > list || failed=1
  comm -z -23 list known | cut -z -d ' ' -f 3- > changed || failed=1
  # With its own mode, a read-only folder could be neither filled nor emptied.
  (cd ../work && xargs -0r cp -lf --no-preserve=mode --parents -t "$snapshot/parcel/files" --) < changed ||
    copy_unlinked < changed || failed=1
  return $failed
}

# No link can be made to a file on another disk, or to one that root has written, as through sudo or Docker.
copy_unlinked() {
  local failed=0 file held
  while IFS= read -rd '' file; do
    held=parcel/files/$file
    [[ $held -ef ../work/$file ]] && continue
    mkdir -p "${held%/*}" && cp --remove-destination --preserve=mode,timestamps "../work/$file" "$held" && continue
    rm -f "$held"
    failed=1
  done
  return $failed
}

# The size, time and path of each file.
list_work() {
  (cd -- "$root/work" && find . ! -readable -prune -o -type f "$@" -printf '%s %T@ %P\0') | LC_ALL=C sort -z
}

supervised() { ! flock -ns lock true; }

# supervise DEADLINE LIBTPU COMMAND...
verb_supervise() {
  local deadline=$1 libtpu=$2
  shift 2
  stopped='' group=''
  trap '[[ -n $stopped ]] || signal_group; stopped=yes' TERM # Once: a second signal may cut a checkpoint short.
  trap 'code=$?; [[ -e result ]] || finish machine-failed $code' EXIT
  echo $$ > supervisor
  export PATH=$root/kerata/bin:$PATH KERATA_PROGRESS_SECONDS=${KERATA_PROGRESS_SECONDS:-10} PYTHONUNBUFFERED=1
  mkdir -p work restore
  [[ -z $deadline ]] || stop_at "$deadline" 9>&- &

  step kerata-failed check_kerata
  [[ -z $libtpu ]] || step libtpu-failed install_libtpu "$libtpu"
  [[ ! -e setup ]] || step setup-failed run_setup
  list_work > baseline.new || true # What it misses is only sent back needlessly.
  cp -alf restore/. work
  rm -r restore
  mv baseline.new baseline
  step exited exec -- "$@"
  finish exited 0
}

stop_at() {
  while [[ ! -e result && -e log ]]; do
    (($(date +%s) < $1)) || exec bash "$root/machine.sh" stop
    sleep 1
  done
}

check_kerata() { "$root/kerata/bin/kerata" --version > /dev/null; }

install_libtpu() {
  python3 -m pip install --quiet --disable-pip-version-check --no-deps --target "$root/kerata/share/kerata/plugins" \
    "libtpu==$1"
}

run_setup() { "$root/setup"; }

# step FAILURE COMMAND...: runs in work/, as a process group, so that a stop reaches a script's children too.
step() {
  local code=0
  [[ -z $stopped ]] || finish stopped 0
  set -m
  (cd -- "$root/work" && "${@:2}") 9>&- &
  group=$!
  set +m
  [[ -z $stopped ]] || signal_group
  wait "$group" || code=$?
  if [[ -n $stopped ]]; then
    while group_lives; do sleep 0.1; done # It may be writing a checkpoint.
    finish stopped "$code"
  fi
  group=''
  ((code == 0)) || finish "$1" "$code"
}

signal_group() { [[ -z $group ]] || kill -TERM -- "-$group" 2> /dev/null || true; }

group_lives() { grep -qsE "\) [^Z] [0-9]+ $group " /proc/[0-9]*/stat; }

finish() {
  echo "$1 $2" > result
  exit 0
}

"verb_$1" "${@:2}"
