//! `unwedge rescue`.

mod text;

use std::io::{IsTerminal, Write};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::bail;
use unwedge_cluster::rescue::{self, Assessment, Cut, Ending, Mode, Rescue};
use unwedge_cluster::{Api, Mirror, View, journal};
use unwedge_core::cluster::NodeState;
use unwedge_core::words::{plain, shell_word};

pub use self::text::event as describe_event;
use crate::input::live::{self, LiveArgs};
use crate::output::{self, Status};

#[derive(clap::Args)]
pub struct Args {
    /// Carry the plan out without asking
    #[arg(short, long)]
    yes: bool,
    /// Put everything back after this long, even if the cluster has not recovered
    #[arg(long, value_name = "DURATION", default_value = "15m", value_parser = humantime::parse_duration)]
    timeout: Duration,
    /// Let this webhook fail open for a while, whatever keeps its backend down
    #[arg(long, value_name = "WEBHOOK", conflicts_with_all = ["timeout", "remove_orphan"])]
    open: Option<String>,
    /// How long --open lasts [default: 30m]
    #[arg(long = "for", value_name = "DURATION", requires = "open", value_parser = humantime::parse_duration)]
    open_for: Option<Duration>,
    /// Back up and delete a webhook configuration whose backend no longer exists
    #[arg(long, value_name = "CONFIGURATION")]
    remove_orphan: Option<String>,
    /// Where to keep the originals [default: ~/.local/state/unwedge]
    #[arg(long, value_name = "FOLDER")]
    state_dir: Option<PathBuf>,
    #[command(flatten)]
    live: LiveArgs,
}

const OPEN_FOR: Duration = Duration::from_secs(30 * 60);

pub fn run(args: &Args) -> anyhow::Result<Status> {
    let reading = args.live.resolve()?.0;
    live::runtime()?.block_on(async {
        let api = args.live.cluster.target().connect().await?;
        let mut mirror = Mirror::follow(&api, reading).await?;
        let view = mirror.view().await?;
        let completeness = live::completeness(&view.input);
        let status = match (&args.remove_orphan, &args.open) {
            (Some(name), _) => remove_orphan(args, &api, &mut mirror, &view, name).await?,
            (_, Some(webhook)) => open(args, &api, &mut mirror, &view, webhook).await?,
            _ => free(args, &api, &mut mirror, &view).await?,
        };
        Ok(status.max(completeness))
    })
}

fn say(text: &str) -> std::io::Result<()> {
    output::raw(&plain(text))
}

/// Whether to go ahead: by flag, or by an answer at a terminal.
fn is_confirmed(args: &Args) -> std::io::Result<bool> {
    let mut answer = String::new();
    if !args.yes && std::io::stdin().is_terminal() && std::io::stderr().is_terminal() {
        write!(std::io::stderr(), "\nGo ahead? [y/N] ")?;
        std::io::stdin().read_line(&mut answer)?;
    }
    let confirmed = args.yes || ["y", "yes"].contains(&answer.trim().to_lowercase().as_str());
    if !confirmed {
        say("\nNothing was changed. Run again with --yes to do this.\n")?;
    }
    Ok(confirmed)
}

async fn free(args: &Args, api: &Api, mirror: &mut Mirror, view: &View) -> anyhow::Result<Status> {
    let (assessment, flags) = (Assessment::of(view, None), args.live.cluster.words());
    let has_leftover = view.input.objects.iter().any(|object| journal::is_cut(object));
    if view.observed().nodes < NodeState::Schedulable {
        say(
            "No node can take a pod. Unless admission is what keeps them out, add one: no cut can do that.\n\n",
        )?;
    }
    if has_leftover {
        say(&format!(
            "Another rescue's cut is in place. Unless it still runs, undo it with: unwedge restore{flags}\n\n"
        ))?;
    }
    if assessment.wedges.is_empty() {
        say(&text::not_wedged(&assessment, view.observed().unread.is_empty(), &flags))?;
        let refuses = assessment.down.iter().any(|down| !down.webhooks.is_empty());
        return Ok(if refuses || has_leftover { Status::Findings } else { Status::Clean });
    }
    say(&text::wedged(&assessment, api.server()))?;
    if assessment.cuts.is_empty() && !has_leftover {
        bail!("no cut frees this cluster: {}", assessment.unsolved.join("; "));
    }
    say(&text::plan(&assessment.cuts, "until the backends serve", args.timeout, &flags))?;
    if !is_confirmed(args)? {
        return Ok(Status::Findings);
    }
    carry_out(args, api, mirror, Mode::Attended, args.timeout).await
}

async fn open(
    args: &Args,
    api: &Api,
    mirror: &mut Mirror,
    view: &View,
    webhook: &str,
) -> anyhow::Result<Status> {
    let (cuts, time) = (Cut::opening(view, webhook)?, args.open_for.unwrap_or(OPEN_FOR));
    if cuts.is_empty() {
        say(&format!("Webhook {webhook} fails open already. Nothing was changed.\n"))?;
        return Ok(Status::Clean);
    }
    say(&text::plan(&cuts, "until Ctrl-C", time, &args.live.cluster.words()))?;
    if !is_confirmed(args)? {
        return Ok(Status::Findings);
    }
    carry_out(args, api, mirror, Mode::Open(webhook.into()), time).await
}

async fn carry_out(
    args: &Args,
    api: &Api,
    mirror: &mut Mirror,
    mode: Mode,
    timeout: Duration,
) -> anyhow::Result<Status> {
    let (started, is_open) = (Instant::now(), matches!(mode, Mode::Open(_)));
    let progress = |event| {
        output::log(format_args!("[{:5.1}s] {}", started.elapsed().as_secs_f64(), text::event(&event)))
    };
    let rescue = Rescue {
        api,
        mode,
        timeout,
        folder: live::state_folder(args.state_dir.as_ref()),
        progress: &progress,
    };
    let outcome = rescue.run(mirror, live::stop_signal()?).await?;
    say(&text::outcome(&outcome, is_open))?;
    if !outcome.unrestored.is_empty() {
        outcome.unrestored.iter().for_each(output::error);
        bail!("a cut may still be in place; run: unwedge restore{}", args.live.cluster.words());
    }
    match outcome.ending {
        Ending::Failed(reason) => bail!("the rescue failed: {reason}"),
        Ending::TimedOut | Ending::Interrupted if !is_open => Ok(Status::Incomplete),
        Ending::TimedOut | Ending::Interrupted if outcome.cuts.is_empty() => {
            bail!("the webhook was never opened")
        }
        _ => Ok(Status::Clean),
    }
}

async fn remove_orphan(
    args: &Args,
    api: &Api,
    mirror: &mut Mirror,
    view: &View,
    name: &str,
) -> anyhow::Result<Status> {
    let orphans = rescue::orphans(view, name)?;
    for orphan in &orphans {
        say(&format!("Back up and delete {:#}, which has no backend.\n", orphan.id))?;
    }
    if !is_confirmed(args)? {
        return Ok(Status::Findings);
    }
    // Its backend may have been installed while the question stood.
    rescue::orphans(&mirror.view().await?, name)?;
    let (folder, flags) = (live::state_folder(args.state_dir.as_ref()), args.live.cluster.words());
    for orphan in &orphans {
        let backup = rescue::remove_orphan(api, orphan, &folder).await?;
        let file = shell_word(&backup.to_string_lossy());
        say(&format!("Deleted {:#}. To put it back: kubectl{flags} create -f {file}\n", orphan.id))?;
    }
    Ok(Status::Clean)
}
