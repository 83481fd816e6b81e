#!/usr/bin/env bash
# A job's side of a machine. The runner copies this into an empty folder, and calls it as: machine.sh VERB ARGUMENT...
# All state is in that folder, so that a runner may lose its connection, or be replaced, between any two calls.
#
#   kerata/    Kerata itself          work/      the command's working folder
#   setup      the set-up script      restore/   what the command wrote on earlier machines
#   log        all output             baseline   the list of work/ before the command
#   lock       held while supervised  result     how it ended
#   variables  the job's own          reserve    room for the last fetch, should the command fill the disk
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

# variables < ASSIGNMENTS, each of which ends in a zero byte
verb_variables() { cat > variables; }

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

verb_last_words() { [[ ! -e log ]] || tail -c 4096 log; }

# fetch PATTERN... < LIST: prints a tar of `list`, which names all that the command has written, of those `files` that
# LIST, the last one fetched, lacks, and of `missed`, the paths that could not be had. That one is always there, and
# last. Hard links hold the files, since a checkpoint may be replaced at any moment.
#
# A link moves a file's change time, as does a write after which the old time is put back. So a file in which nothing
# else has moved is not linked again, but named in `doubted`, and the runner holds its copy against `sums`.
verb_fetch() {
  local members=(./files) try
  exclude "$@"
  snapshot=$(mktemp -d "$root/snapshot.XXXXXX") # Nothing is shared: a fetch that lost its connection may still run.
  trap 'rm -rf -- "$snapshot"' EXIT
  cd -- "$snapshot"
  mkdir files
  cat > known
  : > missed
  for try in 1 2 3 4 5; do
    [[ -e ../baseline ]] || break
    if hold_changes 2> /dev/null && sum_doubted 2> /dev/null; then
      members+=(./doubted ./sums ./list) # Without a list, the runner takes these files as additions, and deletes none.
      break
    fi
    ((try < 5)) || [[ -s missed ]] || printf '.\0' > missed
  done
  tar -cf - --hard-dereference --mode=u+r "${members[@]}" ./missed || (($? == 1)) # 1: a file grew meanwhile.
}

hold_changes() {
  local codes failed=0
  # All in one pipeline, so that a file has little time to go between being listed and being linked.
  written | tee all | unknown 3< known | sed -z '/^?/d' | tee fresh |
    sed -z '/^l/d' | paths | without_folders | link_files
  codes=${PIPESTATUS[*]}
  [[ ${codes% *} != *[1-9]* ]] || failed=1
  sed -z '/^?/d' all > list && sed -zn '/^?/p' all | paths > missed || failed=1
  paths < fresh > changed || failed=1
  # Symbolic links are copied, which leaves their change times alone.
  sed -zn '/^l/p' fresh | paths | (cd ../work && xargs -0r cp -P --remove-destination --no-preserve=mode --parents \
    -t "$snapshot/files" --) || failed=1
  [[ ${codes##* } == 0 ]] || without_folders < changed | copy_unlinked || failed=1
  LC_ALL=C sed -zn '\,/$,p' changed | (cd files && xargs -0r mkdir -p --) || failed=1
  return $failed
}

without_change_times() { LC_ALL=C sed -zE 's/^(f[^ ]* [^ ]*),[^ ]* /\1 /' | LC_ALL=C sort -z; }

# unknown < ENTRIES 3< LIST
unknown() { without_change_times | LC_ALL=C comm -z -23 - <(without_change_times <&3); }

sum_doubted() {
  LC_ALL=C comm -z -23 list known | without_change_times | LC_ALL=C comm -z -23 - fresh | paths |
    LC_ALL=C sed -z 's,^,./,' > doubted && : > sums || return
  (cd ../work && xargs -0r b2sum -z --) < doubted >> sums || true # A file without a sum is fetched again.
}

without_folders() { LC_ALL=C sed -z '\,/$,d'; }

# With its own mode, a read-only folder could be neither filled nor emptied.
link_files() { (cd ../work && xargs -0r cp -lf -P --no-preserve=mode --parents -t "$snapshot/files" --); }

# No link can be made to a file on another disk, or to one that root has written, as through sudo or Docker.
copy_unlinked() {
  local failed=0 file held
  while IFS= read -rd '' file; do
    held=files/$file
    [[ ! -L ../work/$file && $held -ef ../work/$file ]] && continue
    mkdir -p "${held%/*}" && cp -PT --remove-destination --preserve=mode,timestamps "../work/$file" "$held" && continue
    rm -f "$held"
    printf '%s\0' "$file" >> missed
    failed=1
  done
  return $failed
}

# unfetched PATTERN... < LIST: prints the paths that a fetch would bring. It needs no room on the disk.
verb_unfetched() {
  exclude "$@"
  [[ ! -e baseline ]] || { written | unknown | paths; } 3<&0
}

# settle LOST PATTERN...: once the command is over, puts what it has written in a form that a fetch can bring. LOST is
# what goes with this machine: `all`, only this `folder`, or `nothing` that the job's next machine will not have too.
# Prints the paths of pipes, sockets and devices, which hold nothing to bring.
verb_settle() {
  local lost=$1 entry failed=0
  exclude "${@:2}"
  [[ -e baseline ]] || return 0
  chmod u+rx work
  take_in_strays -l 2> /dev/null || take_in_strays --preserve=mode,timestamps || failed=1
  cd work
  find_work ! -type l \( ! -readable -o -type d ! -executable \) -exec chmod u+rX {} \; 2> /dev/null || true
  while IFS= read -rd '' entry; do
    settle_link "./$entry" "$lost" || { echo "cannot bring back what $entry leads to" >&2 && failed=1; }
  done < <(find_work -type l \( -lname '/*' -o -lname '*..*' \) -printf "$entry_format" 2> /dev/null | since_baseline | paths)
  find_work ! -type f ! -type d ! -type l -cnewer ../baseline -printf '%P\0' 2> /dev/null || true
  return $failed
}

# take_in_strays CP_OPTION: puts what the command has written beside its working folder into that folder.
take_in_strays() {
  local name own=(-path './snapshot.??????' -type d)
  for name in kerata work setup log baseline lock result variables reserve supervisor machine.sh new.sh .copy; do
    own+=(-o -path "./$name")
  done
  local strays=(. -xdev \( "${own[@]}" \) -prune -o -type f -cnewer baseline)
  [[ $(find "${strays[@]}" -printf x -quit 2>&1) ]] || return 0
  mkdir -p work/kerata-outside && find "${strays[@]}" -print0 |
    xargs -0r cp --no-preserve=mode "$1" --remove-destination --parents -t work/kerata-outside --
}

# settle_link LINK LOST: the working folder will be elsewhere, so a link into it must be relative, and any other
# absolute. One that leads to work which would be lost gives way to that work.
settle_link() {
  local link=$1 lost=$2 here text target
  here=$(pwd -P)
  IFS= read -rd '' text < <(readlink -z "$link") && IFS= read -rd '' target < <(realpath -mz "$link") || return
  if [[ $target/ == "$here"/* ]]; then
    [[ $text != /* ]] || ln -sfnr "$target" "$link"
  elif [[ $lost == all || ($lost == folder && $target == "${here%/*}"/*) ]] &&
    [[ $(find "$target" -xdev -type f -cnewer ../baseline -printf x -quit 2> /dev/null) ]]; then
    replace_link "$link" "$target"
  else
    [[ $text == /* ]] || ln -sfn "$target" "$link"
  fi
}

# replace_link LINK TARGET: with a copy of the file, or of those files in the folder that are the command's.
replace_link() {
  local copy=$root/.copy
  rm -rf -- "$copy"
  if [[ -d $2 ]]; then
    mkdir -- "$copy" && (cd -- "$2" && find . -xdev -samefile "$root" -prune -o -type f -cnewer "$root/baseline" -print0 |
      xargs -0r cp --parents --preserve=timestamps -t "$copy" --) && rm -- "$1" || return
  else
    cp -p -- "$2" "$copy" || return
  fi
  mv -fT -- "$copy" "$1"
}

# What never leaves the machine: Kerata's unfinished files and locks, and what exclude() adds.
excluded=(-name '.kerata-*.partial' -o -name .lock -type f -empty)

exclude() {
  local pattern
  for pattern; do excluded+=(-o -path "./$pattern"); done
}

# find_work EXPRESSION...: in the C locale, where a pattern matches any name.
find_work() { (cd -- "$root/work" && LC_ALL=C find . -mindepth 1 \( "${excluded[@]}" \) -prune -o \( "$@" \)); }

# An entry is a type and size, a version and a path. The version is the time of writing, the inode and the change time,
# since a command can set the first, and moving a folder changes only the second. An empty folder's path ends in a
# slash, and what cannot be read has the size ?.
entry_format='%y%s %T@,%i,%C@ %P\0'
# On a machine that 0.1 has started, entries must compare with its baseline.
if [[ -s baseline ]] && IFS= read -rd '' first < baseline && [[ $first =~ ^[0-9]+\ [0-9]+\. ]]; then
  entry_format='%s %T@ %P\0'
fi

list_work() {
  find_work ! -type l \( ! -readable -o -type d ! -executable \) -printf '? %T@ %P\0' -prune \
    -o \( -type f -o -type l \) -printf "$entry_format" -o -type d -empty -printf '0 0 %P/\0'
}

since_baseline() { LC_ALL=C sort -z | LC_ALL=C comm -z -23 - "$root/baseline"; }

written() { list_work | since_baseline; }

paths() { cut -z -d ' ' -f 3-; }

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
  fallocate -l 16M reserve 2> /dev/null || true
  [[ -z $deadline ]] || stop_at "$deadline" 9>&- &

  step kerata-failed check_kerata
  [[ -z $libtpu ]] || step libtpu-failed install_libtpu "$libtpu"
  [[ ! -e setup ]] || step setup-failed with_variables "$root/setup"
  list_work | LC_ALL=C sort -z > baseline.new || true # What it misses is only sent back needlessly.
  cp -alf restore/. work
  rm -r restore
  mv baseline.new baseline
  sleep 0.02 # So that all the command writes is newer than the baseline, by the file system's coarse clock.
  step exited with_variables "$@"
  finish exited 0
}

stop_at() {
  while [[ ! -e result && -e log ]]; do
    (($(date +%s) < $1)) || exec bash "$root/machine.sh" stop
    sleep 1
  done
}

check_kerata() { "$root/kerata/bin/kerata" --version > /dev/null; }

# Google's runtimes have Python 3.10, for which there is no wheel. Only the library is used, so any wheel will do.
# An old pip holds the wheel's Requires-Python against its own Python, whatever --python-version says.
install_libtpu() {
  python3 -m pip install --quiet --disable-pip-version-check --no-deps --target "$root/kerata/share/kerata/plugins" \
    --python-version 3.12 --only-binary=:all: --ignore-requires-python "libtpu==$1"
}

# Bash keeps some names for itself, such as UID and RANDOM. `env` sets those, taking each value from another variable.
with_variables() {
  local kerata_assignment kerata_name kerata_unset=() kerata_settings=''
  while IFS= read -rd '' kerata_assignment; do
    kerata_name=${kerata_assignment%%=*}
    if declare -p -- "$kerata_name" &> /dev/null && [[ $(declare -p -- "$kerata_name") != 'declare -x '* ]]; then
      kerata_assignment=KERATA_FOR_$kerata_assignment
      kerata_unset+=("--unset=KERATA_FOR_$kerata_name")
      kerata_settings+=" $kerata_name=\${KERATA_FOR_$kerata_name}"
    fi
    export -- "${kerata_assignment?}"
  done < "$root/variables"
  [[ -n $kerata_settings ]] || exec -- "$@"
  # Through `nice`, since `env` would take a program with = in its path for one more variable.
  exec "$(command -pv env)" "${kerata_unset[@]}" -S "$kerata_settings" "$(command -pv nice)" -n 0 -- "$@"
}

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
  rm -f reserve
  [[ ! -e result ]] || mv -fT result result.written # The command's own ../result.
  echo "$1 $2" > result
  exit 0
}

"verb_$1" "${@:2}"
