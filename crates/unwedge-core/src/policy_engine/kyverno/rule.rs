//! One rule of a ClusterPolicy or a Policy, from its `match` to its answer.

use std::cell::LazyCell;
use std::rc::Rc;
use std::sync::Arc;

use super::autogen::{aliases, as_pod, template_in};
use super::matching::{Candidate, filters, has_kind, selects};
use super::mutate::Mutator;
use super::run::{Run, Stop};
use super::settings::Settings;
use super::validate::{Failure, Validator};
use super::variables::{Queries, Scope};
use super::wildcard::fits_one_of;
use super::{built_in, cel, conditions, exceptions, pod_security};
use crate::cluster::{BackendRule, Cluster, Denial, Exception, Logic, Ruling, Workload};
use crate::model::{Object, Operation, Stage, Truth};
use crate::request::Request;
use crate::value::{Path, Text, Value, text};

/// From this version an update may keep a violation that the stored object has too.
const KEEPS_VIOLATIONS_SINCE: i64 = 12;

#[derive(Debug)]
pub(super) struct Rule {
    pub settings: Rc<Settings>,
    pub policy: Arc<Object>,
    pub path: Path,
    /// What stands at that path.
    pub written: Value,
    pub stage: Stage,
    /// Whether an error denies the request.
    pub fails_closed: bool,
    /// The pod controllers that autogen extends it to.
    pub controllers: Vec<&'static str>,
    /// The PolicyExceptions that name its policy.
    pub exceptions: Rc<[Arc<Object>]>,
    /// Under `applyRules: One`, the rules of which the first that matches takes its place.
    pub rivals: Vec<Path>,
    pub cel: Option<cel::Validation>,
    pub queries: Queries,
}

/// A request in one run of a rule.
#[derive(Clone, Copy)]
struct Case<'a> {
    run: &'a Run,
    cluster: &'a Cluster,
    request: &'a Request,
    operation: Operation,
    object: &'a Value,
    old_object: &'a Value,
    /// Where the object holds its pod template, if the rule is about that.
    template: Option<&'a Path>,
}

/// Whether `action`, as a policy writes it, denies.
pub(super) fn enforces(action: &Value) -> bool {
    action.str().eq_ignore_ascii_case("enforce")
}

/// What a failure of `rule` comes to, and the overrides of that for some namespaces.
pub(super) fn actions<'a>(spec: &'a Value, rule: &'a Value) -> (Value, &'a [Value]) {
    let validate = if rule["validate"].is_null() {
        rule["verifyImages"].items().first().unwrap_or(&Value::Null)
    } else {
        &rule["validate"]
    };
    let overrides = match validate["failureActionOverrides"].items() {
        [] => spec["validationFailureActionOverrides"].items(),
        own => own,
    };
    (validate["failureAction"].or(&spec["validationFailureAction"]), overrides)
}

impl Logic for Rule {
    fn is_about(&self, _: &Cluster, request: &Request) -> bool {
        template_in(request, &self.controllers).is_some()
            || filters(&self.written["match"]).0.iter().any(|it| has_kind(it, request, false))
    }

    fn decide(&self, cluster: &Cluster, request: &Request) -> Ruling {
        if self.policy.id.kind == "Policy" && self.policy.id.namespace != request.namespace {
            return Ruling::Passes;
        }
        let (object, template) = (request.object_in(self.stage), template_in(request, &self.controllers));
        Run::settle(|run| {
            let (operation, old_object) = (request.operation, &request.old_object);
            let case = Case { run, cluster, request, operation, object: &object, old_object, template };
            match self.ruling(case) {
                // Few requests come this far, and the filters are many.
                Ruling::Passes => Ruling::Passes,
                _ if run.holds(self.settings.passes_over(cluster, request, self.stage)) => Ruling::Passes,
                Ruling::Denies(_) if self.keeps_violation(case) => Ruling::Passes,
                ruling => ruling,
            }
        })
    }

    fn may_change(&self, key: &str) -> bool {
        match &self.written["mutate"] {
            Value::Null => key == "image",
            mutate => mutate.to_json().to_string().contains(key),
        }
    }

    fn exception(&self, rule: &BackendRule, workload: &Workload) -> Option<Exception> {
        exceptions::narrowest(self, &rule.name, workload)
    }
}

impl Rule {
    fn ruling(&self, case: Case<'_>) -> Ruling {
        let is_matched = |rule: &Value| {
            let candidate = case.candidate();
            case.run
                .holds(candidate.is_in(&rule["match"]).and(|| candidate.is_in(&rule["exclude"]).negated()))
        };
        if !is_matched(&self.written) || !case.run.holds(self.is_enforced(case)) {
            return Ruling::Passes;
        }
        // Whether an earlier rule counts as applied depends on its own result.
        if self.rivals.iter().any(|path| is_matched(self.policy.body.at(path))) {
            return Ruling::NotEvaluated("an earlier rule may take its place under applyRules: One".into());
        }
        match self.evaluate(case) {
            Ok(ruling) => ruling,
            Err(Stop::Unknown(what)) => Ruling::Unknown(what),
            Err(Stop::NotEvaluated(why)) => Ruling::NotEvaluated(why),
            Err(_) if !self.fails_closed => Ruling::Passes,
            Err(Stop::NoSuchKey(key)) => error(&text!("it reads the key {key}, which is absent")),
            Err(Stop::Error(reason)) => error(&reason),
        }
    }

    /// The first override that names the namespace, or selects it, counts.
    fn is_enforced(&self, case: Case<'_>) -> Truth {
        let (action, overrides) = actions(&self.policy.body["spec"], &self.written);
        if self.stage == Stage::Mutating {
            return Truth::Yes;
        }
        let applies = |entry: &&Value| {
            let (names, selector, namespace) =
                (entry["namespaces"].items(), &entry["namespaceSelector"], &case.request.namespace);
            (names.is_empty() || fits_one_of(names, &namespace.into()) == Truth::Yes)
                && (selector.is_null()
                    || selects(selector, &case.cluster.namespace_labels(namespace)) == Truth::Yes)
        };
        enforces(overrides.iter().find(applies).map_or(&action, |entry| &entry["action"])).into()
    }

    /// Whether the stored object would be denied too, if it were created.
    fn keeps_violation(&self, case: Case<'_>) -> bool {
        let is_allowed = self.written["validate"]["allowExistingViolations"] != false.into()
            && self.settings.minor >= KEEPS_VIOLATIONS_SINCE
            && self.stage == Stage::Validating
            && self.cel.is_none();
        let earlier =
            Case { operation: Operation::Create, object: case.old_object, old_object: &Value::Null, ..case };
        let fails = |case| matches!(self.ruling(case), Ruling::Denies(Denial { failed: Some(_), .. }));
        is_allowed && case.operation == Operation::Update && fails(earlier) && fails(case)
    }

    fn evaluate(&self, case: Case<'_>) -> Result<Ruling, Stop> {
        let (rule, Case { request, template, .. }) = (&self.written, case);
        let (object, aliases) = (as_pod(case.object, template), aliases(template));
        let request_of = |object: &Value| {
            built_in::request(request, self.stage, case.operation, [object, case.old_object])
        };
        let request_with =
            |pod: &Value| request_of(&if template.is_some() { case.with_pod(pod) } else { pod.clone() });
        let own_request = LazyCell::new(|| request_of(case.object));
        let built_in = |name: &str| match name {
            "request" => Some(own_request.clone()),
            "images" => {
                built_in::images(request, &case.object.or(case.old_object), &self.settings.default_registry)
            }
            "serviceAccountNamespace" => Some(built_in::service_account(request, 0)),
            "serviceAccountName" => Some(built_in::service_account(request, 1)),
            _ => None,
        };
        let scope = Scope::new(case.run, &self.queries, &built_in, case.operation == Operation::Delete);
        let scope = scope.with_aliases(aliases).with_context(&rule["context"]);
        if !conditions::hold(&scope, &rule["preconditions"])? {
            return Ok(Ruling::Passes);
        }
        let Some(exclusions) = exceptions::exclusions(self, &scope, &case.candidate(), template)? else {
            return Ok(Ruling::Passes);
        };
        let validate = &rule["validate"];
        let failure = match &self.cel {
            _ if self.stage == Stage::Mutating && !rule["mutate"].is_null() => {
                let changed =
                    Mutator::new(&request.group, &request_with).apply(&scope, &rule["mutate"], &object, 0)?;
                return Ok(if changed == object {
                    Ruling::Passes
                } else {
                    Ruling::Mutates(case.with_pod(&changed))
                });
            }
            Some(validation) => return Ok(validation.decide(case.cluster, request, template)),
            _ if case.object.is_null() && validate["deny"].is_null() && validate["foreach"].is_null() => None,
            _ if validate.is_null() || !validate["manifests"].is_null() => {
                return signature_check(rule, case);
            }
            _ if !validate["assert"].is_null() => {
                return Err(Stop::NotEvaluated("it is written as an assertion tree".into()));
            }
            _ if !validate["podSecurity"].is_null() => {
                return Ok(self.by_pod_security(case, &object, &exclusions));
            }
            _ => Validator { object: &object, minor: self.settings.minor }
                .check(&scope, validate, &object, 0)?,
        };
        Ok(failure.map_or(Ruling::Passes, |failure| self.denial(case, failure, validate["message"].str())))
    }

    fn by_pod_security(&self, case: Case<'_>, object: &Value, exclusions: &[Value]) -> Ruling {
        let standard = &self.written["validate"]["podSecurity"];
        // This kind of rule reads the template of a controller that it matches by itself, too.
        let template = template_in(case.request, &super::kinds::POD_CONTROLLERS.map(|(_, kind)| kind));
        let pod = if case.template.is_some() { object.clone() } else { as_pod(object, template) };
        let exclusions = [standard["exclude"].items(), exclusions].concat();
        match pod_security::violation(case.run, standard, &exclusions, &pod, self.settings.minor) {
            None => Ruling::Passes,
            Some((field, uses)) => {
                let failure = Failure { part: Path::of("podSecurity"), field: Some(field) };
                let message = format!("the Pod Security level {} forbids {uses}", standard["level"].str());
                self.denial(Case { template, ..case }, failure, &message)
            }
        }
    }

    /// The message is given as it is written: its variables could bring a secret value into a report.
    fn denial(&self, case: Case<'_>, failure: Failure, message: &str) -> Ruling {
        let words: Vec<&str> = message.split_whitespace().collect();
        Ruling::Denies(Denial {
            message: if words.is_empty() { "the object fails it".into() } else { words.join(" ").into() },
            failed: Some(self.path.key("validate").join(&failure.part)),
            field: failure
                .field
                .map(|field| case.template.map_or(field.clone(), |template| template.join(&field))),
        })
    }
}

fn error(reason: &Text) -> Ruling {
    Ruling::Denies(Denial { message: text!("the rule ends in an error: {reason}"), ..Denial::default() })
}

/// A rule that verifies images passes an object that has none of them.
fn signature_check(rule: &Value, case: Case<'_>) -> Result<Ruling, Stop> {
    let is_verified = |image: &Value| {
        rule["verifyImages"].items().iter().any(|check| {
            let patterns = check["imageReferences"].extended(check.get("image").cloned());
            fits_one_of(patterns.items(), &image["reference"].or(Value::opaque("an image"))) != Truth::No
        })
    };
    let images =
        built_in::images(case.request, case.object, "docker.io").filter(|it| it.first_unknown().is_none());
    let has_none = |images: &Value| {
        !images.entries().iter().flat_map(|(_, list)| list.entries()).any(|(_, it)| is_verified(it))
    };
    match images {
        Some(images)
            if rule["validate"].is_null() && rule["imageExtractors"].is_null() && has_none(&images) =>
        {
            Ok(Ruling::Passes)
        }
        _ => Err(Stop::NotEvaluated("it verifies a signature".into())),
    }
}

impl<'a> Case<'a> {
    fn candidate(&self) -> Candidate<'a> {
        Candidate {
            cluster: self.cluster,
            request: self.request,
            operation: self.operation,
            object: if self.object.is_null() { self.old_object } else { self.object },
            stands_for_pod: self.template.is_some(),
        }
    }

    /// The object of the request, once the rule has made `changed` of what it reads.
    fn with_pod(&self, changed: &Value) -> Value {
        let Some(template) = self.template else { return self.request.completed(changed) };
        let metadata = Some(&changed["metadata"]).filter(|it| !it.entries().is_empty());
        self.request
            .object
            .with_at(&template.key("metadata"), metadata)
            .with_at(&template.key("spec"), &changed["spec"])
    }
}
