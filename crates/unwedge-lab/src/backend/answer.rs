//! What a live stand-in says: yes to everything, unless it stands for a policy engine.

use std::io;

use http::{Request, Response, StatusCode};
use http_body_util::{BodyExt, Full};
use hyper::body::{Bytes, Incoming};
use serde_json::{Value, json};

use super::referee;
use crate::object::Fields;
use crate::world::World;

/// The host of the webhook with which the lab learns that a configuration has taken effect.
pub(crate) const PROBE_HOST: &str = "probe.unwedge.invalid";

/// A call that the API server made to a stand-in webhook backend.
#[derive(Clone, Debug)]
pub struct Call {
    /// `NAME.NAMESPACE.svc` for a Service, or else the host of the webhook's URL.
    pub host: String,
    /// The webhook's path. Give each webhook its own to tell them apart.
    pub path: String,
    /// The `request` of the AdmissionReview.
    pub request: Value,
}

pub(super) async fn answer(
    request: Request<Incoming>,
    host: &str,
    world: &World,
) -> io::Result<Response<Full<Bytes>>> {
    let uri = request.uri().clone();
    let path = uri.path().to_owned();
    let body = request.collect().await.map_err(io::Error::other)?.to_bytes();
    let mut review: Value = serde_json::from_slice(&body).unwrap_or_default();
    let mut reply = reply_to(&review, &path);
    if let (Some(reply), "AdmissionReview") = (&mut reply, review.kind())
        && let Some(response) = referee::respond(world, host, &uri, &review["request"]).await
    {
        reply["response"] = response;
        reply["response"]["uid"] = review["request"]["uid"].clone();
    }

    if host == PROBE_HOST {
        world.lock().probes_heard.insert(path);
    } else if let (Some(calls), "AdmissionReview") = (&mut world.lock().calls, review.kind()) {
        calls.push(Call { host: host.into(), path, request: review["request"].take() });
    }
    let status = if reply.is_some() { StatusCode::OK } else { StatusCode::NOT_FOUND };
    let response = Response::builder().status(status).header("content-type", "application/json");
    response.body(reply.unwrap_or_default().to_string().into()).map_err(io::Error::other)
}

/// Plays an admission webhook, a conversion webhook, or an aggregated API that has no resources.
fn reply_to(review: &Value, path: &str) -> Option<Value> {
    let request = &review["request"];
    let response = match review.kind() {
        "AdmissionReview" => json!({"uid": request["uid"], "allowed": true}),
        "ConversionReview" => {
            let mut objects = request.items("/objects").to_vec();
            for version in objects.iter_mut().filter_map(|object| object.get_mut("apiVersion")) {
                *version = request["desiredAPIVersion"].clone();
            }
            json!({"uid": request["uid"], "result": {"status": "Success"}, "convertedObjects": objects})
        }
        _ => {
            let version = path.strip_prefix("/apis/").filter(|rest| rest.matches('/').count() == 1)?;
            return Some(
                json!({"apiVersion": "v1", "kind": "APIResourceList", "groupVersion": version, "resources": []}),
            );
        }
    };
    Some(json!({"apiVersion": review["apiVersion"], "kind": review["kind"], "response": response}))
}
