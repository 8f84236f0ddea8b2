# For the scripts that run the end-to-end tests side by side. Each worker has namespaces and an engine of its own.
# shellcheck shell=bash

pytest=(/usr/bin/python3 -B -m pytest -q -p no:cacheprovider)
# Tests also wait, so there is one more worker than there are processors.
most_workers=$(($(nproc) + 1))
declare -A workers=()

# Usage: start_worker REPORT ENGINE PYTEST-ARGUMENT...
# Waits until there is room for it. Its output goes to the file REPORT.
start_worker() {
  local engine=(--engine "$2")
  [[ $2 == @(*-rootless|kubernetes) ]] || engine+=(--lean)
  ((EUID == 0)) || sudo true
  trap 'kill "${workers[@]}" 2>/dev/null; exit 130' INT TERM
  while (($(jobs -pr | wc -l) >= most_workers)); do sleep 0.5; done
  timeout "${worker_seconds:-1800}" ci/with-engine "${engine[@]}" "${pytest[@]}" -o console_output_style=classic "${@:3}" >"$1" 2>&1 &
  workers[$1]=$!
}

# Usage: share_tests FOLDER ENGINE PYTEST-ARGUMENT...
# Starts workers that each take the next test that none has claimed. They report in FOLDER.
share_tests() {
  local number
  mkdir -p "$1/claims"
  for number in $(seq "$most_workers"); do start_worker "$1/$2-$number.txt" "$2" --claims="$1/claims" "${@:3}"; done
}

# Prints each worker's report when it has ended. Fails if any of them did.
print_reports() {
  local report status=0
  for report in $(printf '%s\n' "${!workers[@]}" | sort); do
    wait "${workers[$report]}" || status=1
    echo "== $(basename "$report" .txt)"
    cat "$report"
  done
  return $status
}
