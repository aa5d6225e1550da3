//! Gives a stand-in for a policy engine the real program's decision, on the policies that are stored at that moment.

use std::collections::{BTreeSet, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use futures::future::try_join_all;
use http::Uri;
use serde_json::Value;
use tokio::sync::{OnceCell, Semaphore};

use super::reply::{Aliases, Reply};
use crate::api::{Answer, Api, Failure, core_path};
use crate::engine::Stage;
use crate::input::ServicePort;
use crate::object::Fields;
use crate::plane::users;
use crate::world::World;
use crate::{Engine, Installation, Judge, NotStaged, ObjectId};

/// Each run of `kyverno` takes a processor for most of a second.
const RUNS_AT_ONCE: usize = 2;
/// What differs between two attempts at the same write.
const VOLATILE_METADATA: [&str; 4] = ["uid", "creationTimestamp", "managedFields", "resourceVersion"];

pub(crate) struct Referee {
    api: Api,
    /// Controllers repeat a refused write many times a second, so each question is put once.
    replies: Mutex<HashMap<u64, Arc<OnceCell<Reply>>>>,
    runs: Semaphore,
}

/// One call to an engine's webhook.
struct Hearing {
    judge: Arc<Judge>,
    workload: Value,
    stage: Stage,
    path: String,
    /// The names of all webhooks.
    webhooks: Vec<String>,
    /// One object of each kind that the engine reads.
    samples: Vec<Value>,
    request: Value,
}

/// The `response` to a call, without its `uid`. `None` if the backend is no policy engine, or has no say in it.
pub(super) async fn respond(world: &World, host: &str, uri: &Uri, request: &Value) -> Option<Value> {
    let hearing = Hearing::of(world, host, uri.path(), request)?;
    let (referee, world) = (world.lock().referee.clone()?, world.clone());
    let seconds = uri.query().and_then(|it| it.strip_prefix("timeout=")?.strip_suffix('s')?.parse().ok());
    let limit = seconds.map_or(Duration::MAX, Duration::from_secs);
    world.lock().rulings_under_way += 1;
    // A task of its own goes on when the API server hangs up.
    let task = tokio::spawn(async move {
        let (started, aliases) = (Instant::now(), Aliases::of(&hearing.request));
        let gap = |reason: String| NotStaged { what: ObjectId::of(&hearing.workload).to_string(), reason };
        let mut reply = referee.reply(&hearing, &aliases).await.unwrap_or_else(|failure| Reply {
            gaps: vec![gap(format!("its policies could not be read: {failure}"))],
            ..Reply::default()
        });
        if started.elapsed() > limit {
            reply.gaps.push(gap("the real program took longer than the webhook's timeout".into()));
        }
        let mut state = world.lock();
        state.rulings_under_way -= 1;
        state.lacks_mutation |= hearing.stage == Stage::Mutating && !reply.gaps.is_empty();
        state.gaps.extend(reply.gaps.iter().cloned());
        reply.response(&aliases)
    });
    task.await.ok()
}

impl Hearing {
    fn of(world: &World, host: &str, path: &str, request: &Value) -> Option<Self> {
        if request["userInfo"]["username"] == users::STAGEHAND {
            return None;
        }
        let (state, service) = (world.lock(), ServicePort::from_dns_name(host, 0)?.service);
        let versions = || state.input.versions();
        let (id, judge) = state.serving_any_port(&service).into_iter().find_map(|pod| {
            let judge = versions().find_map(|input| input.programs.get(&pod.workload)?.judge.clone())?;
            Some((pod.workload.clone(), judge))
        })?;
        let mut workload =
            state.stored(&id).or_else(|| versions().find_map(|input| input.find(&id)))?.clone();
        // The items of a list do not say what they are.
        workload["kind"] = id.kind.into();
        let mut kinds = BTreeSet::new();
        let read = versions().flat_map(|input| &input.objects).filter(|it| judge.engine().reads(it));
        Some(Self {
            stage: judge.engine().stage_at(path)?,
            path: path.into(),
            webhooks: state.input.webhooks().into_iter().map(|webhook| webhook.name).collect(),
            samples: read.filter(|it| kinds.insert((it.group(), it.kind()))).cloned().collect(),
            request: request.clone(),
            workload,
            judge,
        })
    }

    fn engine(&self) -> Engine {
        self.judge.engine()
    }
}

impl Referee {
    pub(crate) fn new(api: Api) -> Self {
        Self { api, replies: Mutex::default(), runs: Semaphore::new(RUNS_AT_ONCE) }
    }

    async fn reply(&self, hearing: &Hearing, aliases: &Aliases) -> Answer<Reply> {
        let installation =
            Installation { workload: hearing.workload.clone(), objects: self.stored(hearing).await? };
        let request = aliases.hide(&hearing.request);
        let question = fingerprint(hearing, &installation, &request);
        let reply =
            self.replies.lock().unwrap_or_else(PoisonError::into_inner).entry(question).or_default().clone();
        let ask = || async {
            let _turn = self.runs.acquire().await;
            let (judge, stage) = (hearing.judge.clone(), hearing.stage);
            let decide = move || {
                let ruling = judge.decide(&installation, stage, std::slice::from_ref(&request)).remove(0);
                Reply::new(&request, ruling)
            };
            tokio::task::spawn_blocking(decide).await.map_err(Failure::unanswered)
        };
        reply.get_or_try_init(ask).await.cloned()
    }

    /// What the engine would have in its caches.
    async fn stored(&self, hearing: &Hearing) -> Answer<Vec<Value>> {
        let lists = try_join_all(hearing.samples.iter().map(|sample| self.all_like(sample))).await?;
        let mut objects = lists.concat();
        objects.retain(|object| hearing.engine().applies_at(&hearing.path, object, &hearing.webhooks));

        let (workload, namespace) = (&hearing.workload, hearing.request.text("/namespace"));
        let config = hearing.engine().config_map(workload);
        let config = config.map(|name| ObjectId::new("ConfigMap", workload.namespace(), name));
        for id in config.into_iter().chain([ObjectId::new("Namespace", "", namespace)]) {
            if !id.name.is_empty() {
                objects.extend(unless_absent(self.api.get(&core_path(&id)).await)?);
            }
        }
        Ok(objects.iter().map(|object| self.api.adapted(object, true)).collect())
    }

    async fn all_like(&self, sample: &Value) -> Answer<Vec<Value>> {
        let list = async {
            let place = self.api.place(sample, "default").await?;
            self.api.get(&format!("/apis/{}/{}", sample.text("/apiVersion"), place.resource())).await
        };
        Ok(unless_absent(list.await)?.unwrap_or_default().items("/items").to_vec())
    }
}

fn unless_absent(answer: Answer) -> Answer<Option<Value>> {
    match answer {
        Err(Failure { code: 404, .. }) => Ok(None),
        answer => answer.map(Some),
    }
}

fn fingerprint(hearing: &Hearing, installation: &Installation, request: &Value) -> u64 {
    let mut request = request.clone();
    let volatile: [(&str, &[&str]); 4] = [
        ("", &["uid", "options"]),
        ("/userInfo", &["extra"]),
        ("/object/metadata", &VOLATILE_METADATA),
        ("/oldObject/metadata", &VOLATILE_METADATA),
    ];
    for (pointer, names) in volatile {
        if let Some(Value::Object(fields)) = request.pointer_mut(pointer) {
            fields.retain(|name, _| !names.contains(&name.as_str()));
        }
    }
    let mut hasher = DefaultHasher::new();
    (&hearing.path, &installation.workload["spec"], &installation.objects, request).hash(&mut hasher);
    hasher.finish()
}
