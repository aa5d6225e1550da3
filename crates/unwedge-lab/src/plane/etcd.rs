//! Reads and writes etcd behind the API server's back.
//!
//! A power cut asks no webhook for permission. So whatever a scenario takes by force is taken here,
//! and so are the nudges, which admission could otherwise refuse.

use std::path::PathBuf;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http_body_util::{BodyExt, Full};
use hyper::body::Bytes;
use hyper_util::rt::TokioIo;
use serde_json::{Value, json};
use tokio::net::UnixStream;

use crate::error::{Error, Result};
use crate::object::Fields;

/// A client of etcd's JSON gateway. Keys are given without their `/registry/` prefix.
pub(crate) struct Etcd {
    pub(super) socket: PathBuf,
}

/// A stored object, in etcd's own encoding.
pub(crate) struct Stored(Value);

impl Etcd {
    pub(super) async fn is_ready(&self) -> bool {
        self.call("range", json!({"key": encode("health")})).await.is_ok()
    }

    /// Deletes an object, and returns it if it was there.
    pub(crate) async fn take(&self, key: &str) -> Result<Option<Stored>> {
        let answer = self.call("deleterange", json!({"key": encode(key), "prev_kv": true})).await?;
        Ok(answer.items("/prev_kvs").first().cloned().map(Stored))
    }

    pub(crate) async fn put_back(&self, Stored(stored): &Stored) -> Result<()> {
        self.call("put", json!({"key": stored["key"], "value": stored["value"]})).await.map(drop)
    }

    /// Deletes every object in a folder such as `pods`.
    pub(crate) async fn clear(&self, folder: &str) -> Result<()> {
        self.call("deleterange", range(folder)).await.map(drop)
    }

    /// Gives every object in a folder a new resource version and changes nothing else, which makes
    /// its controller try again at once.
    pub(crate) async fn touch_all(&self, folder: &str) -> Result<()> {
        let mut request = range(folder);
        request["keys_only"] = true.into();
        for entry in self.call("range", request).await?.items("/kvs") {
            // It fails if the object has just been deleted, and then needs no nudge.
            let _ = self.call("put", json!({"key": entry["key"], "ignore_value": true})).await;
        }
        Ok(())
    }

    /// Like [`Etcd::touch_all`], for one object that may not exist.
    pub(crate) async fn touch(&self, key: &str) {
        let _ = self.call("put", json!({"key": encode(key), "ignore_value": true})).await;
    }

    async fn call(&self, method: &str, request: Value) -> Result<Value> {
        let exchange = async {
            let stream = TokioIo::new(UnixStream::connect(&self.socket).await?);
            let (mut sender, connection) = hyper::client::conn::http1::handshake(stream).await?;
            tokio::spawn(connection);
            let request = http::Request::post(format!("/v3/kv/{method}"))
                .header("host", "localhost")
                .body(Full::new(Bytes::from(request.to_string())))?;
            let response = sender.send_request(request).await?;
            let succeeded = response.status().is_success();
            let answer: Value = serde_json::from_slice(&response.collect().await?.to_bytes())?;
            if succeeded { Ok(answer) } else { Err(answer.text("/message").into()) }
        };
        let answer: Result<_, Box<dyn std::error::Error + Send + Sync>> = exchange.await;
        answer.map_err(Error::request(format!("call etcd ({method})")))
    }
}

fn encode(key: &str) -> String {
    STANDARD.encode(format!("/registry/{key}"))
}

/// `0` is the character after `/`.
fn range(folder: &str) -> Value {
    json!({"key": encode(&format!("{folder}/")), "range_end": encode(&format!("{folder}0"))})
}
