#!/usr/bin/env bash
# debian.sh PROGRAM[,OTHER]=PACKAGE...: installs the package of each program that is missing. These are programs that
# tests need, and that conda-forge lacks or that must suit the system. It never asks for a password.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin

missing=()
for need; do
  IFS=, read -ra programs <<< "${need%=*}"
  command -v "${programs[@]}" > /dev/null || missing+=("${need#*=}")
done
((${#missing[@]} > 0)) || exit 0

if ((EUID != 0)) || ! command -v apt-get > /dev/null; then
  echo "Some tests will be skipped until these are installed: ${missing[*]}" >&2
  exit 0
fi
apt-get update -qq
DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
