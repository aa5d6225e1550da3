//! `unwedge rescue`.

pub mod json;
mod text;

use std::io::{IsTerminal, Write};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::bail;
use unwedge_cluster::evidence::{self, Probing};
use unwedge_cluster::rescue::{self, Assessment, Commands, Ending, Exemption, Missing, Mode, Rescue};
use unwedge_cluster::{Api, Mirror, View, journal};
use unwedge_core::cluster::NodeState;
use unwedge_core::words::{plain, shell_word};

use self::json::{Conclusion, RescueView};
pub use self::text::progress as describe_progress;
use crate::input::live::{self, LiveArgs};
use crate::output::{self, Format, Status};

#[derive(clap::Args)]
pub struct Args {
    /// Carry the plan out without asking
    #[arg(short, long)]
    yes: bool,
    /// Put everything back after this long, even if the cluster has not recovered
    #[arg(long, value_name = "DURATION", default_value = "15m", value_parser = humantime::parse_duration)]
    timeout: Duration,
    /// Let webhooks fail open for a while: a webhook, a configuration, or a Service as NAMESPACE/NAME; may be repeated
    #[arg(long, value_name = "NAME", num_args = 1.., value_delimiter = ',', conflicts_with_all = ["timeout", "remove_orphan"])]
    open: Vec<String>,
    /// How long --open lasts [default: 30m]
    #[arg(long = "for", value_name = "DURATION", requires = "open", value_parser = humantime::parse_duration)]
    open_for: Option<Duration>,
    /// Back up and delete a webhook configuration whose backend no longer exists
    #[arg(long, value_name = "CONFIGURATION")]
    remove_orphan: Option<String>,
    /// The format of the result; with json, the text goes to stderr
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    output: Format,
    /// Where to keep the originals [default: ~/.local/state/unwedge]
    #[arg(long, value_name = "FOLDER")]
    state_dir: Option<PathBuf>,
    #[command(flatten)]
    live: LiveArgs,
}

const OPEN_FOR: Duration = Duration::from_secs(30 * 60);

/// One run of the command against one cluster.
struct Session<'a> {
    args: &'a Args,
    api: Api,
    mirror: Mirror,
    /// The cluster as it was found.
    view: View,
    /// The flags that choose it, for commands that are printed.
    flags: String,
    record: RescueView,
}

pub fn run(args: &Args) -> anyhow::Result<Status> {
    let reading = args.live.resolve()?.0;
    live::runtime()?.block_on(async {
        let api = args.live.cluster.target().connect().await?;
        let (mirror, view) = Mirror::follow_once_started(&api, &reading).await?;
        let completeness = live::completeness(&view.input);
        let record = RescueView::new(&api, &view);
        let mut session = Session { args, api, mirror, view, flags: args.live.cluster.words(), record };
        let conclusion = match &args.remove_orphan {
            Some(name) => session.remove_orphan(name).await,
            None if args.open.is_empty() => session.free().await,
            None => session.open().await,
        };
        if let Format::Json = args.output {
            output::json(&session.record.concluded(&conclusion))?;
        }
        Ok(conclusion?.status().max(completeness))
    })
}

impl Session<'_> {
    fn say(&self, text: &str) -> std::io::Result<()> {
        match self.args.output {
            Format::Text => output::styled(&plain(text)),
            Format::Json => std::io::stderr().write_all(plain(text).as_bytes()),
        }
    }

    /// Whether to go ahead: by flag, or by an answer at a terminal.
    fn is_confirmed(&self, missing: &Missing) -> anyhow::Result<bool> {
        let mut answer = String::new();
        if !missing.needed.is_empty() {
            anyhow::ensure!(!self.args.yes, "nothing was changed, for lack of the permission named above");
            self.say("\nNothing was changed. Somebody with that permission can do this with --yes.\n")?;
            return Ok(false);
        }
        if !self.args.yes && std::io::stdin().is_terminal() && std::io::stderr().is_terminal() {
            write!(std::io::stderr(), "\nGo ahead? [y/N] ")?;
            std::io::stdin().read_line(&mut answer)?;
        }
        let confirmed = self.args.yes || ["y", "yes"].contains(&answer.trim().to_lowercase().as_str());
        if !confirmed {
            self.say("\nNothing was changed. Run again with --yes to do this.\n")?;
        }
        Ok(confirmed)
    }

    fn name(&mut self, missing: &Missing) {
        text::missing(missing).iter().for_each(output::log);
        self.record
            .missing_permissions
            .extend(missing.needed.iter().chain(&missing.useful).map(ToString::to_string));
    }

    async fn free(&mut self) -> anyhow::Result<Conclusion> {
        let assessment = Assessment::of(&self.view, None);
        let is_wedged = !assessment.wedges.is_empty();
        // In a deadlock, a dry run could only hang on the dead webhook, and hold up the rescue.
        evidence::examine(&self.api, &mut self.view, if is_wedged { Probing::Off } else { Probing::All })
            .await;
        let objects = assessment.exemptions.iter().map(|exemption| &exemption.object);
        let missing = if is_wedged {
            Missing::to_loosen(&self.api, &self.view, objects).await
        } else {
            Missing::default()
        };
        self.name(&missing);
        self.record.webhooks = self.view.health();
        self.say(&unwedge_report::health::table(&self.record.webhooks))?;
        if self.view.observed().nodes < NodeState::Schedulable {
            self.say("No node can take a pod. Unless admission is what keeps them out, add one: no rescue can do that.\n\n")?;
        }
        let has_leftover = self.view.input.objects.iter().any(|object| journal::is_loosened(object));
        if has_leftover {
            self.say(&text::leftover(&self.view, &self.flags))?;
        }
        self.record.other_causes = assessment.other_causes.iter().map(|cause| cause.chain.clone()).collect();
        self.record.refused = assessment.bystanders.iter().map(|(workload, _)| workload.clone()).collect();
        if !is_wedged {
            let is_whole = self.view.observed().unread.is_empty();
            self.say(&text::not_wedged(&assessment, &self.record.webhooks, is_whole, &self.flags))?;
            if !assessment.other_causes.is_empty() {
                return Ok(Conclusion::NotAdmission);
            }
            return Ok(Conclusion::without_deadlock(&self.record.webhooks, is_whole, has_leftover));
        }
        self.say(&text::wedged(&assessment, self.api.server()))?;
        self.record.deadlocks = assessment.wedges;
        if assessment.exemptions.is_empty() && !has_leftover {
            bail!("no temporary exemption frees this cluster: {}", assessment.unsolved.join("; "));
        }
        self.propose(&assessment.exemptions, Mode::Attended, self.args.timeout, missing).await
    }

    async fn open(&mut self) -> anyhow::Result<Conclusion> {
        let exemptions = Exemption::opening(&self.view, &self.args.open)?;
        if exemptions.is_empty() {
            self.say(&format!(
                "All of that fails open already. Nothing was changed.\n{}",
                text::holders(&self.view)
            ))?;
            return Ok(Conclusion::AlreadyOpen);
        }
        let missing = Missing::to_loosen(&self.api, &self.view, exemptions.iter().map(|it| &it.object)).await;
        self.name(&missing);
        let time = self.args.open_for.unwrap_or(OPEN_FOR);
        self.propose(&exemptions, Mode::Open(self.args.open.clone()), time, missing).await
    }

    /// Shows a plan, and carries it out once it is confirmed.
    async fn propose(
        &mut self,
        plan: &[Exemption],
        mode: Mode,
        timeout: Duration,
        missing: Missing,
    ) -> anyhow::Result<Conclusion> {
        let is_open = matches!(mode, Mode::Open(_));
        self.record.plan = plan.iter().map(Into::into).collect();
        self.say(&text::plan(
            plan,
            if is_open { "until Ctrl-C" } else { "until the backends serve" },
            timeout,
        ))?;
        let holder = mode.holder(&self.api, timeout).await;
        match Commands::of(&self.api, plan, &holder).await {
            Ok(_) if self.args.yes && missing.needed.is_empty() => {}
            Ok(commands) => self.say(&text::by_hand(&commands, &self.flags))?,
            Err(error) => {
                output::log(format_args!("warning: there are no commands to do this by hand: {error}"))
            }
        }
        if !self.is_confirmed(&missing)? {
            return Ok(Conclusion::Planned);
        }
        let started = Instant::now();
        let progress = |progress| {
            output::log(format_args!(
                "[{:5.1}s] {}",
                started.elapsed().as_secs_f64(),
                text::progress(&progress)
            ))
        };
        let rescue = Rescue {
            api: &self.api,
            mode,
            timeout,
            folder: live::state_folder(self.args.state_dir.as_ref()),
            probes: true,
            records_events: true,
            known_to_lack: missing.useful.into_iter().collect(),
            progress: &progress,
        };
        let outcome = rescue.run(&mut self.mirror, &self.view, live::stop_signal()?).await;
        self.record.add(&outcome);
        self.say(&text::outcome(&outcome, &self.record.webhooks, is_open, &self.flags))?;
        if let Ending::Failed(reason) = &outcome.ending
            && !outcome.restoration.failures.is_empty()
        {
            output::error(format_args!("the rescue failed: {reason}"));
        }
        outcome.restoration.failures.iter().for_each(output::error);
        Ok(match outcome.ending {
            _ if !outcome.restoration.failures.is_empty() => {
                bail!("a temporary exemption may still be in place; run: unwedge restore{}", self.flags)
            }
            Ending::Failed(reason) => bail!("the rescue failed: {reason}"),
            Ending::NotNeeded if is_open => Conclusion::AlreadyOpen,
            _ if is_open && outcome.exemptions.is_empty() => bail!("the webhook was never opened"),
            _ if is_open => Conclusion::Closed,
            Ending::TimedOut => Conclusion::TimedOut,
            Ending::Interrupted | Ending::Restored => Conclusion::Interrupted,
            _ if self.record.webhooks.iter().any(|webhook| webhook.refuses_writes()) => Conclusion::Failing,
            Ending::NotNeeded | Ending::Recovered | Ending::Unblocked => Conclusion::Recovered,
        })
    }

    async fn remove_orphan(&mut self, name: &str) -> anyhow::Result<Conclusion> {
        let orphans = rescue::orphans(&self.view, name)?;
        let missing = Missing::to_delete(&self.api, &orphans).await;
        self.name(&missing);
        for orphan in &orphans {
            self.say(&format!("Back up and delete {:#}, which has no backend.\n", orphan.id))?;
        }
        if !self.is_confirmed(&missing)? {
            return Ok(Conclusion::Planned);
        }
        // Its backend may have been installed while the question stood.
        rescue::orphans(&self.mirror.view().await?, name)?;
        let folder = live::state_folder(self.args.state_dir.as_ref());
        for orphan in &orphans {
            let backup = rescue::remove_orphan(&self.api, orphan, &folder).await?;
            let file = shell_word(&backup.to_string_lossy());
            self.say(&format!(
                "Deleted {:#}. To put it back: kubectl{} create -f {file}\n",
                orphan.id, self.flags
            ))?;
            self.record.backups.push(backup);
        }
        Ok(Conclusion::Removed)
    }
}
