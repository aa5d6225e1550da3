//! Keeps one table in step with the server: a paged list, and then a watch.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use http_body_util::BodyExt;
use serde::Deserialize;
use tokio::sync::watch;
use unwedge_core::map;
use unwedge_core::model::resources::api_version;
use unwedge_core::value::{Text, Value};

use super::entry::Entry;
use super::source::{Detail, Source};
use crate::api::escaped;
use crate::{Api, Error};

const PAGE: usize = 500;
/// A definition's schema can take a megabyte.
const DEFINITIONS_PAGE: usize = 25;
/// How long a watch lasts. It also bounds how long a dead connection goes unnoticed.
const WATCH: Duration = Duration::from_secs(120);
const FIRST_RETRY: Duration = Duration::from_millis(250);
const LAST_RETRY: Duration = Duration::from_secs(4);
/// How often a list that RBAC forbids, or that the server does not have, is tried again.
const RECHECK: Duration = Duration::from_secs(60);

/// Namespace and name.
pub(super) type Key = (Text, Text);

#[derive(Clone, Debug, Default)]
pub(super) enum State {
    #[default]
    Loading,
    Current,
    /// The server has no such resource.
    NotServed,
    Failed(Error),
}

#[derive(Default)]
pub(super) struct Table {
    pub state: State,
    pub entries: BTreeMap<Key, Entry>,
}

/// The tables, and a signal for each change to them.
#[derive(Default)]
pub(super) struct Store {
    tables: Mutex<BTreeMap<Source, Table>>,
    pub changes: watch::Sender<()>,
}

impl Store {
    pub fn lock(&self) -> MutexGuard<'_, BTreeMap<Source, Table>> {
        self.tables.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[derive(Deserialize)]
struct Page {
    #[serde(default)]
    metadata: Value,
    #[serde(default, alias = "rows")]
    items: Option<Vec<Value>>,
}

pub(super) struct Feed {
    pub api: Api,
    pub store: Arc<Store>,
    pub source: Source,
}

impl Feed {
    /// Lists once; with `follow`, goes on until the task is dropped.
    pub async fn run(self, follow: bool) {
        let mut pause = FIRST_RETRY;
        loop {
            let state = match self.list_any_version().await {
                Ok(_) if !follow => return,
                Ok(None) => State::NotServed,
                Ok(Some((version, position))) => {
                    pause = FIRST_RETRY;
                    match self.follow(version, position).await {
                        // The watch has expired, which a new list mends.
                        error if error.code() == Some(410) => State::Loading,
                        error => State::Failed(error),
                    }
                }
                Err(error) => State::Failed(error),
            };
            // A starting server forbids everything for a moment, so even a refusal is soon tried again.
            let longest = match &state {
                State::Failed(error) if error.code() != Some(403) => LAST_RETRY,
                _ => RECHECK,
            };
            pause = if matches!(state, State::NotServed) { RECHECK } else { pause.min(longest) };
            self.update(|table| table.state = state);
            if !follow {
                return;
            }
            tokio::time::sleep(pause).await;
            pause *= 2;
        }
    }

    fn update(&self, change: impl FnOnce(&mut Table)) {
        self.store.lock().get_mut(&self.source).map(change);
        self.store.changes.send_replace(());
    }

    /// The version that the server has, and the list's `resourceVersion`.
    async fn list_any_version(&self) -> Result<Option<(&str, Text)>, Error> {
        for version in &self.source.versions {
            match self.list(version).await {
                Ok(position) => return Ok(Some((version, position))),
                Err(error) if self.source.is_on_every_server() => return Err(error),
                Err(error) if error.code() == Some(404) => {}
                // Authorization comes first, so a resource that does not exist can be forbidden too.
                Err(error) if error.code() == Some(403) && !self.is_served(version).await => {}
                Err(error) => return Err(error),
            }
        }
        self.update(|table| *table = Table { state: State::NotServed, entries: BTreeMap::new() });
        Ok(None)
    }

    async fn is_served(&self, version: &str) -> bool {
        match self.api.get(&self.source.root(version)).await {
            Ok(listed) => listed["resources"].items().iter().any(|it| it["name"].str() == self.source.plural),
            Err(error) => error.code() != Some(404),
        }
    }

    async fn list(&self, version: &str) -> Result<Text, Error> {
        let (mut entries, mut token) = (BTreeMap::new(), String::new());
        let limit = if self.source.kind == "CustomResourceDefinition" { DEFINITIONS_PAGE } else { PAGE };
        loop {
            let body =
                self.page(&self.source.request(version, &format!("limit={limit}&continue={token}"))).await?;
            let page: Page = self.api.parse(&body)?;
            entries.extend(page.items.iter().flatten().map(|item| self.entry(version, item)));
            token = escaped(page.metadata["continue"].str());
            if token.is_empty() {
                self.update(|table| *table = Table { state: State::Current, entries });
                return Ok(page.metadata["resourceVersion"].str().into());
            }
        }
    }

    /// A busy server asks its clients to come back.
    async fn page(&self, path: &str) -> Result<Vec<u8>, Error> {
        let mut pause = FIRST_RETRY;
        loop {
            match self.api.read(path, self.source.accept(false)).await {
                Err(error) if error.code() == Some(429) && pause <= LAST_RETRY => {
                    tokio::time::sleep(pause).await
                }
                answer => return answer,
            }
            pause *= 2;
        }
    }

    fn entry(&self, version: &str, item: &Value) -> (Key, Entry) {
        let Source { group, kind, namespace, detail, .. } = &self.source;
        let head = map! { "apiVersion" => api_version(group, version), "kind" => kind };
        let body = match detail {
            Detail::Names => head
                .with("metadata", map! { "name" => item["cells"].items().first(), "namespace" => namespace }),
            _ => head.merged(item).merged(&head),
        };
        let metadata = &body["metadata"];
        ((metadata["namespace"].str().into(), metadata["name"].str().into()), Entry::new(&self.source, &body))
    }

    /// Watches until that fails.
    async fn follow(&self, version: &str, mut position: Text) -> Error {
        loop {
            let watching = self.watch(version, &mut position);
            if let Err(error) = self.api.within(WATCH + Duration::from_secs(10), watching).await {
                return error;
            }
            tokio::time::sleep(FIRST_RETRY).await;
        }
    }

    async fn watch(&self, version: &str, position: &mut Text) -> Result<(), Error> {
        let bookmarks = self.source.detail != Detail::Names;
        let (seconds, from) = (WATCH.as_secs(), escaped(position));
        let query = format!(
            "watch=true&timeoutSeconds={seconds}&allowWatchBookmarks={bookmarks}&resourceVersion={from}"
        );
        let mut body =
            self.api.stream(&self.source.request(version, &query), self.source.accept(true)).await?;
        let mut pending = Vec::new();
        while let Some(frame) = body.frame().await {
            let frame = frame.map_err(|error| self.api.unreachable(crate::error::root_cause(&error)))?;
            pending.extend_from_slice(frame.data_ref().map_or(&[], |data| &data[..]));
            let whole = pending.iter().rposition(|byte| *byte == b'\n').map_or(0, |at| at + 1);
            for line in pending[..whole].split(|byte| *byte == b'\n').filter(|line| !line.is_empty()) {
                *position = self.take(version, &self.api.parse(line)?)?;
            }
            pending.drain(..whole);
        }
        Ok(())
    }

    /// Takes in one event, and returns its `resourceVersion`.
    fn take(&self, version: &str, event: &Value) -> Result<Text, Error> {
        let object = &event["object"];
        match event["type"].str() {
            "ERROR" => {
                let code = object["code"].as_int().and_then(|code| code.try_into().ok()).unwrap_or(500);
                let request = format!("watching {}", self.source.resource());
                return Err(Error::Refused { request, code, message: object["message"].str().into() });
            }
            "BOOKMARK" => {}
            change => {
                let (key, entry) = self.entry(version, object["rows"].items().first().unwrap_or(object));
                let mut tables = self.store.lock();
                let Some(entries) = tables.get_mut(&self.source).map(|table| &mut table.entries) else {
                    return Ok(Text::default());
                };
                let changed = match entries.get_mut(&key) {
                    _ if change == "DELETED" => entries.remove(&key).is_some(),
                    Some(known) => known.replace(entry),
                    None => entries.insert(key, entry).is_none(),
                };
                if changed {
                    self.store.changes.send_replace(());
                }
            }
        }
        Ok(object["metadata"]["resourceVersion"].str().into())
    }
}
