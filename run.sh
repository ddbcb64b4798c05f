#!/usr/bin/env bash
# Trains and evaluates a language identifier. `./run.sh --help` lists the options.
set -euo pipefail

main() {
  stage 0 "Data preparation and pronunciations"
  step steps/list_corpus.py
  step steps/prepare_data.py
  step steps/prepare_pronunciations.py

  stage 1 "Features and speech detection"
  step steps/prepare_frontend.py
  step steps/extract_features.py

  stage 2 "Maximum-likelihood segmentation"
  step steps/segment.py

  stage 3 "Segment clustering"
  step steps/cluster.py

  stage 4 "HMM training"
  step steps/train_units.py
  step steps/train_phones.py

  stage 5 "Tokenization"
  step steps/tokenize_speech.py

  stage 6 "Language models and phone segments"
  step steps/train_lm.py
  step steps/train_phonotactics.py

  stage 7 "Scoring and joint decoding"
  step steps/score.py
  step steps/train_linear.py

  stage 8 "Bias removal"
  step steps/remove_bias.py

  stage 9 "Classification, fusion and calibration"
  step steps/classify.py

  stage 10 "Evaluation, model and report"
  step steps/check_channels.py
  step steps/evaluate.py
  step steps/pack_model.py
  step steps/report.py

  stage 10 ""
  "$python" -P "$root/steps/show_results.py" "$exp"
}

usage() {
  cat <<'END'
usage: run.sh [options]
  --recipe NAME|FILE   a recipe in recipes/, or your own file (default: the run's, or demo)
  --corpus PATH        the corpus; a run remembers it
  --name NAME          the run's files go to data/NAME and exp/NAME (default: the recipe's name)
  --work-dir DIR       the folder that holds data/ and exp/ (default: the current one)
  --stage N            redo stage N onward (default: do what is missing or out of date)
  --stop-stage N       stop after stage N, from 0 to 10
  --nj N               parallel jobs (default: the cores available)
  --cmd local|slurm    where the jobs run (default: local)
  --set KEY=VALUE      change a recipe key; may be repeated; a run remembers it
END
}

fail() {
  echo "error: $*" >&2
  exit 2
}

stage() {
  current=$1
  ((current <= stop_stage)) || exit 0
  if [[ -z $first_stage ]]; then mode=skip; elif ((current < first_stage)); then mode=check; else mode=redo; fi
  [[ $mode == check || -z $2 ]] || echo "Stage $current: $2"
}

step() {
  "$python" -P -m sublid.running.launch "$mode" "$current" "$root/$1" "$exp" --nj "$nj" --cmd "$cmd"
}

root=$(cd -- "$(dirname -- "${BASH_SOURCE[0]}")" && pwd)
recipe="" corpus="" name="" work_dir=$PWD first_stage="" stop_stage=10 nj=0 cmd=local assignments=()
while (($#)); do
  case $1 in
    -h | --help) usage && exit 0 ;;
    --*=*) set -- "${1%%=*}" "${1#*=}" "${@:2}" ;;
  esac
  case $1 in
    --recipe) recipe=${2-} ;;
    --corpus) corpus=${2-} ;;
    --name) name=${2-} ;;
    --work-dir) work_dir=${2-} ;;
    --stage) first_stage=${2-} ;;
    --stop-stage) stop_stage=${2-} ;;
    --nj) nj=${2-} ;;
    --cmd) cmd=${2-} ;;
    --set) assignments+=("--set=${2-}") ;;
    *) fail "unknown option '$1'; see --help" ;;
  esac
  [[ -n ${2-} ]] || fail "$1 needs a value"
  shift 2
done
[[ ${first_stage:-0} =~ ^([0-9]|10)$ && $stop_stage =~ ^([0-9]|10)$ ]] || fail "stages run from 0 to 10"
((${first_stage:-0} <= stop_stage)) || fail "--stage $first_stage comes after --stop-stage $stop_stage"
name=${name:-$(basename -- "${recipe:-demo}" .toml)}
[[ $name != */* && $name != .* ]] || fail "--name '$name' must be a plain folder name"
[[ $work_dir == /* ]] || work_dir=$PWD/$work_dir
exp=$work_dir/exp/$name

python=${SUBLID_PYTHON:-$("$root/utils/make_venv.sh")}
[[ -e $exp/.lock ]] || "$python" -P -m sublid.running.claim "$exp" "$corpus"
[[ -w $exp ]] || fail "cannot write to $exp; choose another --work-dir"
exec 9>>"$exp/.lock"
export SUBLID_LOCKED=9
"$python" -P "$root/steps/configure.py" "$exp" --recipe="$recipe" --corpus="$corpus" --nj="$nj" --cmd="$cmd" \
  ${assignments[@]+"${assignments[@]}"}
main
