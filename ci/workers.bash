# For the scripts that run the end-to-end tests side by side. Each worker has namespaces and an engine of its own.
# shellcheck shell=bash

pytest=(/usr/bin/python3 -B -m pytest -q -p no:cacheprovider)
# Tests also wait, so there is one more worker than there are processors.
most_workers=$(($(nproc) + 1))
reports=()

# Usage: start_worker REPORT ENGINE PYTEST-ARGUMENT...
# Waits until there is room for it. Its output goes to the file REPORT.
start_worker() {
  local engine=(--engine "$2")
  [[ $2 == @(*-rootless|kubernetes) ]] || engine+=(--lean)
  ((EUID == 0)) || sudo true
  trap 'jobs -pr | xargs -r kill; exit 130' INT TERM
  while (($(jobs -pr | wc -l) >= most_workers)); do sleep 0.5; done
  # Success is noted in a file, since the shell forgets a status once the process's id is used again.
  rm -f "$1.passed"
  # shellcheck disable=SC2016 # the variables are the inner shell's
  timeout "${worker_seconds:-1800}" sh -c '"$@" && touch "$0"' "$1.passed" \
    ci/with-engine "${engine[@]}" "${pytest[@]}" -o console_output_style=classic "${@:3}" >"$1" 2>&1 &
  reports+=("$1")
}

all_workers_passed() {
  local report
  for report in "${reports[@]}"; do [[ -f $report.passed ]] || return 1; done
}

# Usage: share_tests FOLDER ENGINE PYTEST-ARGUMENT...
# Starts workers that each take the next test that none has claimed. They report in FOLDER.
share_tests() {
  local number
  mkdir -p "$1/claims"
  for number in $(seq "$most_workers"); do start_worker "$1/$2-$number.txt" "$2" --claims="$1/claims" "${@:3}"; done
}

# Waits for the workers, and prints their reports. Fails if any of them did.
print_reports() {
  local report
  wait
  for report in "${reports[@]}"; do
    echo "== $(basename "$report" .txt)"
    cat "$report"
  done
  all_workers_passed
}
