#!/usr/bin/env bash
# Trains and evaluates a language identifier. `./run.sh --help` lists the options.
set -euo pipefail

main() {
  local train=$data/train sets=("$data"/{train,dev,test}) lang=$data/lang

  stage 0 "Data preparation and pronunciations"
  step steps/list_corpus.py --corpus="$corpus" "$data/corpus"
  step steps/prepare_data.py "$data/corpus/all" "$data"
  step steps/prepare_pronunciations.py "${sets[@]}" "$data/pronunciations"
  step steps/prepare_lang.py "${sets[@]}" "$data/pronunciations" "$data"

  stage 1 "Features and speech detection"
  step steps/prepare_frontend.py "${sets[@]}" "$exp/frontend"
  step steps/extract_features.py "$exp/frontend" "${sets[@]}" "$exp/features"

  stage 2 "Maximum-likelihood segmentation"
  step steps/segment.py "$train" "$exp/segments"

  stage 3 "Segment clustering"
  step steps/cluster.py "$exp/segments" "$train" "$exp/clusters"

  stage 4 "HMM training"
  step steps/train_units.py "$exp"/{segments,clusters} "$train" "$exp/units"
  step steps/train_phones.py "$lang" "$data/pronunciations" "$train" "$exp/phones"

  stage 5 "Tokenization"
  step steps/tokenize_speech.py "$lang" "$exp"/{units,phones} "${sets[@]}" "$exp/tokens"

  stage 6 "Language models and phone segments"
  step steps/train_lm.py "$lang" "$exp"/{units,phones,clusters,alignments,tokens} "$train" "$exp/lm"
  step steps/train_phonotactics.py "$lang" "$data/pronunciations" "$exp/phonotactics"

  stage 7 "Scoring and joint decoding"
  step steps/train_linear.py "$lang" "$exp/units" "${sets[@]}" "$exp/linear"
  step steps/score.py "$lang" "$exp"/{units,phones,lm,phonotactics,linear,tokens} "${sets[@]}" "$exp/scores"

  stage 8 "Bias removal"
  step steps/remove_bias.py "$lang" "$exp/scores" "${sets[@]}" "$exp/bias"

  stage 9 "Classification, fusion and calibration"
  step steps/train_classifiers.py "$lang" "$exp"/{linear,scores,bias} "${sets[@]}" "$exp/classifiers"
  step steps/classify.py "$lang" "$exp"/{bias,classifiers,scores} "${sets[@]}" "$exp/posteriors"

  stage 10 "Evaluation, model and report"
  step steps/run_control.py "$lang" "$exp/frontend" "$data"/{train,test} "$exp/control"
  step steps/evaluate.py "$lang" "$data/pronunciations" "$exp"/{bias,classifiers,control,tokens,scores,posteriors} \
    "${sets[@]}" "$exp"
  step steps/pack_model.py "$lang" "$exp"/{frontend,units,phones,lm,phonotactics,linear,bias,classifiers} \
    "$data"/{train,dev} "$exp/model"
  step steps/report.py "$lang" "$exp"/{model,posteriors,results.json} "${sets[@]}" "$exp/report.html"

  "$python" -P "$root/steps/show_results.py" "$exp"
}

usage() {
  cat <<'END'
usage: run.sh [options], or in an installation: sublid run [options]
  --recipe NAME|FILE   a shipped recipe, or your own file (default: the run's, or demo)
  --corpus PATH        the corpus; a run remembers it
  --name NAME          the run's files go to data/NAME and exp/NAME (default: the recipe's name)
  --work-dir DIR       the folder that holds data/ and exp/ (default: the current one)
  --stage N            redo stage N onward (default: do what is missing or out of date)
  --stop-stage N       stop after stage N, from 0 to 10
  --nj N               parallel jobs (default: the cores available)
  --cmd local|slurm    where the jobs run (default: local)
  --set KEY=VALUE      change a recipe key; may be repeated; a run remembers it
END
  local recipes=("$root"/recipes/*.toml)
  recipes=("${recipes[@]##*/}")
  echo "shipped recipes: ${recipes[*]%.toml}"
}

fail() {
  echo "error: $*" >&2
  exit 2
}

stage() {
  current=$1
  ((current <= stop_stage)) || exit 0
  ((current < ${first_stage:-0})) || echo "Stage $current: $2"
}

# Runs a step with the run's --config, --nj and --cmd, unless its record shows that it is up to date.
step() {
  "$python" -P -m sublid.workflow.launch "$first_stage" "$current" "$exp" "$nj" "$cmd" "$root/$1" "${@:2}"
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
data=$work_dir/data/$name exp=$work_dir/exp/$name

python=${SUBLID_PYTHON:-$("$root/utils/make_venv.sh")}
[[ -e $exp/.lock ]] || "$python" -P -m sublid.workflow.claim "$exp" "$corpus"
[[ -w $exp ]] || fail "cannot write to $exp; choose another --work-dir"
exec 9>>"$exp/.lock"
export SUBLID_LOCKED=9
corpus=$("$python" -P "$root/steps/configure.py" "$exp" --recipe="$recipe" --corpus="$corpus" --nj="$nj" \
  --cmd="$cmd" ${assignments[@]+"${assignments[@]}"})
main
