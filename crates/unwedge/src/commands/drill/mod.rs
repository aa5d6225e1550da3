//! `unwedge drill`: stages scenarios in the lab, and sets what happened beside what `check` predicts.

mod binaries;
mod engines;
pub mod json;
mod machinery;
mod outcome;
mod stage;
mod text;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, bail};
use tokio::signal::unix::{SignalKind, signal};
use unwedge_core::Analysis;
use unwedge_core::model::KubeVersion;
use unwedge_core::scenario::{Scenario, Verdict};
use unwedge_core::value::yaml::Detail;
use unwedge_lab::{self as lab, Binaries, Drill, Fetcher, Lab};
use unwedge_report::{View, shell_word};

use super::check;
use crate::input::choices::one_of;
use crate::input::trial::TrialArgs;
use crate::input::{InputArgs, Loaded};
use crate::output::{self, Format, Status};

#[derive(clap::Args)]
#[command(mut_arg("scenario", |flag| flag.value_parser(one_of(stageable_scenarios()))))]
pub struct Args {
    #[command(flatten)]
    manifests: InputArgs,
    #[command(flatten)]
    trial: TrialArgs,
    /// Use the etcd and kube-* programs in DIR or DIR/bin [default: fetch and cache them]
    #[arg(long, value_name = "DIR")]
    control_plane: Option<PathBuf>,
    /// The conda channel, or a mirror's URL, to fetch them from
    #[arg(long, default_value = Fetcher::DEFAULT_CHANNEL, conflicts_with = "control_plane")]
    channel: String,
    /// Leave the cluster running until Ctrl-C, and print its kubeconfig
    #[arg(long)]
    keep: bool,
    /// The format of the report
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    output: Format,
}

pub fn run(args: &Args) -> anyhow::Result<Status> {
    let input = InputArgs { trial: args.trial.clone(), ..args.manifests.clone() };
    if input.paths.is_empty() && input.clusters()?.is_empty() {
        bail!("give the PATH of the manifests to drill; a drill never touches your cluster");
    }
    if args.keep && args.trial.scenario.len() > 1 {
        bail!("--keep leaves one cluster running, so it takes one --scenario");
    }
    let mut loaded = input.load_with(Detail::Whole)?;
    if loaded.status == Status::Incomplete {
        bail!("part of the input could not be read, and a drill of the rest would prove nothing");
    }
    loaded.check_selection()?;
    // The lab runs no platform's pods unless one is named, and the prediction has to be about the same cluster.
    loaded.input.settings.is_platform_stated = true;

    let binaries = binaries::find(args, &loaded.input)?;
    loaded.input.settings.version = Some(KubeVersion(binaries.minor().try_into()?));
    if args.trial.scenario.is_empty() {
        loaded.options.selection.named = vec![most_telling_scenario(&loaded)?];
    }
    tokio::runtime::Runtime::new()?.block_on(drill_and_report(args, &loaded, &binaries))
}

fn staged_as(scenario: Scenario) -> Option<lab::Scenario> {
    lab::Scenario::named(&scenario.to_string())
}

fn stageable_scenarios() -> impl Iterator<Item = Scenario> {
    Scenario::ALL.into_iter().filter(|scenario| staged_as(*scenario).is_some())
}

/// The scenario that `--lose` or `--from` implies, or the first that `check` reports as an error, or a cold start.
fn most_telling_scenario(loaded: &Loaded) -> anyhow::Result<Scenario> {
    if let Some(scenario) = loaded.options.selection.scenario_of_loss(Analysis::new(&loaded.input).cluster())
    {
        return Ok(scenario);
    }
    if loaded.input.previous.is_some() {
        return Ok(Scenario::Upgrade);
    }
    let predictions = check::report(loaded)?.scenarios.into_iter();
    let mut deadlocks = predictions.filter(|it| it.verdict == Verdict::Deadlock).map(|it| it.name);
    let is_error = |name: &Scenario| !loaded.options.selection.is_optional(*name);
    Ok(deadlocks.find(|name| is_error(name) && staged_as(*name).is_some()).unwrap_or(Scenario::ColdStart))
}

async fn drill_and_report(args: &Args, loaded: &Loaded, binaries: &Binaries) -> anyhow::Result<Status> {
    // The lab would clean up after any death; catching these lets it finish before unwedge exits.
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    let mut stopped = std::pin::pin!(async {
        tokio::select! { _ = interrupt.recv() => (), _ = terminate.recv() => () }
    });
    let mut prediction = check::report(loaded)?;
    let scenarios: Vec<_> = prediction.scenarios.iter().map(|predicted| predicted.name).collect();
    let (reports, kept) = tokio::select! {
        drilled = drill_each(args, loaded, &scenarios, binaries) => drilled?,
        () = &mut stopped => bail!("interrupted before the verdict"),
    };

    let each = prediction.scenarios.iter().zip(reports);
    let compared: Vec<_> =
        each.map(|(predicted, seen)| outcome::Compared::new(predicted, seen, &prediction.findings)).collect();
    prediction.findings = outcome::findings(prediction.findings, &compared, &loaded.options.accepted);
    let view = View::new(&prediction, &loaded.input, &loaded.manifests.sources);
    let kubeconfig = kept.as_ref().map(Lab::kubeconfig);
    match args.output {
        Format::Text => output::styled(&text::render(&compared, &view, binaries.version()))?,
        Format::Json => {
            output::json(&json::DrillView::new(&compared, &view, binaries.version(), kubeconfig))?
        }
    }
    if let Some(lab) = &kept {
        let export = format!("export KUBECONFIG={}", shell_word(&lab.kubeconfig().to_string_lossy()));
        let advice = format!("\nThe cluster runs until Ctrl-C. In another terminal:\n{export}\n");
        match args.output {
            Format::Text => output::raw(&advice)?,
            Format::Json => output::log(advice),
        }
        tokio::select! { died = lab.keep_running() => died?, () = stopped => () }
    }
    let is_incomplete = compared.iter().any(|scenario| scenario.verdict == Verdict::Unknown);
    Ok(if is_incomplete { Status::Incomplete } else { args.trial.fail_on.status(prediction.worst()) })
}

/// Stages each scenario on a control plane of its own. With `--keep`, returns the cluster too.
async fn drill_each(
    args: &Args,
    loaded: &Loaded,
    scenarios: &[Scenario],
    binaries: &Binaries,
) -> anyhow::Result<(Vec<lab::Report>, Option<Lab>)> {
    let analysis = Analysis::new(&loaded.input);
    let cluster = analysis.cluster();
    let started = Instant::now();
    let progress: lab::Progress =
        Arc::new(move |text| output::log(format_args!("[{:5.1}s] {text}", started.elapsed().as_secs_f64())));

    let (mut reports, mut kept) = (Vec::new(), None);
    for &scenario in scenarios {
        let drill = Drill {
            scenario: staged_as(scenario).with_context(|| format!("a drill cannot stage {scenario}"))?,
            lose: loaded.options.selection.lost_in(scenario, cluster).map(stage::lab_id),
            keep: args.keep,
            trusts_input: false,
            progress: Some(progress.clone()),
        };
        let helm = stage::takes_helm(&loaded.input, scenario).then(|| binaries::helm(args)).transpose()?;
        let input =
            stage::lab_input(&analysis, scenario, helm.as_deref(), &|engine| binaries::judge(args, engine));
        progress(&format!("{scenario}: starting a control plane"));
        let (report, lab) = drill.run(binaries, &input).await?;
        reports.push(report);
        kept = args.keep.then_some(lab);
    }
    Ok((reports, kept))
}
