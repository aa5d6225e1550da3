//! Follows a collection for as long as the lab lives.

use std::time::Duration;

use futures::{AsyncBufReadExt, StreamExt};
use http::Method;
use serde_json::Value;

use super::Api;
use crate::object::Fields;

pub(crate) enum Change {
    /// The whole collection, at the start and after every break in the watch.
    Listed(Vec<Value>),
    Stored(Value),
    Deleted(Value),
}

impl Api {
    /// Reports every change to a collection, and outlasts restarts of the API server.
    pub(crate) async fn follow(&self, path: &str, mut report: impl FnMut(Change)) {
        loop {
            self.follow_until_broken(path, &mut report).await;
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
    }

    async fn follow_until_broken(&self, path: &str, report: &mut impl FnMut(Change)) -> Option<()> {
        let list = self.get(path).await.ok()?;
        report(Change::Listed(list.items("/items").to_vec()));
        let watch = format!("{path}?watch=true&resourceVersion={}", list.text("/metadata/resourceVersion"));
        let request = self.request(Method::GET, &watch).body(Vec::new()).ok()?;
        let mut lines = std::pin::pin!(self.client.request_stream(request).await.ok()?.lines());
        loop {
            let mut event: Value = serde_json::from_str(&lines.next().await?.ok()?).ok()?;
            let object = event.get_mut("object")?.take();
            match event.text("/type") {
                "ADDED" | "MODIFIED" => report(Change::Stored(object)),
                "DELETED" => report(Change::Deleted(object)),
                _ => return None,
            }
        }
    }
}
