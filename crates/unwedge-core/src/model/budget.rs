//! PodDisruptionBudgets, with the arithmetic of
//! [the disruption controller](https://github.com/kubernetes/kubernetes/blob/v1.34.0/pkg/controller/disruption/disruption.go).

use super::{Selector, Truth};
use crate::value::{Path, Value};

/// A number of pods, or a percentage of them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Share {
    /// This many.
    Pods(u32),
    /// This many in a hundred.
    Percent(u32),
}

/// What a budget demands.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Limit {
    /// `minAvailable`.
    MinAvailable(Share),
    /// `maxUnavailable`.
    MaxUnavailable(Share),
    /// Neither is written.
    Unset,
}

/// A PodDisruptionBudget.
#[derive(Clone, Debug)]
pub struct DisruptionBudget {
    /// None if it covers no pod.
    selector: Option<Selector>,
    /// What it demands.
    pub limit: Limit,
    /// `unhealthyPodEvictionPolicy: AlwaysAllow`.
    pub always_allows_unready: bool,
}

impl Share {
    pub(super) fn read(written: &Value) -> Option<Self> {
        match written.as_int() {
            Some(pods) => Some(Self::Pods(pods.try_into().ok()?)),
            None => written.str().strip_suffix('%')?.parse().ok().map(Self::Percent),
        }
    }

    pub(super) fn rounded_up(self, total: u32) -> u32 {
        match self {
            Self::Pods(pods) => pods,
            Self::Percent(percent) => percent.saturating_mul(total).div_ceil(100),
        }
    }

    pub(super) fn rounded_down(self, total: u32) -> u32 {
        match self {
            Self::Pods(pods) => pods,
            Self::Percent(percent) => percent.saturating_mul(total) / 100,
        }
    }
}

impl DisruptionBudget {
    /// Reads a budget's object.
    pub fn read(body: &Value) -> Self {
        let spec = &body["spec"];
        let selector = spec.get("selector").and(Selector::read(spec, &Path::of("selector")).ok());
        // An empty selector covers every pod in policy/v1, and none in v1beta1.
        let covers_some = |it: &Selector| {
            !spec["selector"].is_null() && (!it.terms.is_empty() || body["apiVersion"].str() == "policy/v1")
        };
        let limit = Share::read(&spec["maxUnavailable"])
            .map(Limit::MaxUnavailable)
            .or(Share::read(&spec["minAvailable"]).map(Limit::MinAvailable));
        Self {
            selector: selector.filter(covers_some),
            limit: limit.unwrap_or(Limit::Unset),
            always_allows_unready: spec["unhealthyPodEvictionPolicy"].str() == "AlwaysAllow",
        }
    }

    /// Whether it covers a pod of its namespace with these labels.
    pub fn covers(&self, labels: &Value) -> bool {
        self.selector.as_ref().is_some_and(|selector| selector.matches(labels) == Truth::Yes)
    }

    /// How many of `healthy` pods may be evicted. `scale` is the sum of their controllers' replicas; none if
    /// one of those has no `scale` subresource, as a DaemonSet has not.
    pub fn disruptions_allowed(&self, healthy: u32, scale: Option<u32>) -> u32 {
        self.desired_healthy(scale).map_or(0, |desired| healthy.saturating_sub(desired))
    }

    /// Whether a pod that runs and is not ready may be evicted although no disruption is allowed, by the policy
    /// `IfHealthyBudget`: <https://kubernetes.io/docs/tasks/run-application/configure-pdb/#unhealthy-pod-eviction-policy>
    pub fn is_just_met(&self, healthy: u32, scale: Option<u32>) -> bool {
        self.desired_healthy(scale).is_some_and(|desired| desired > 0 && healthy >= desired)
    }

    /// None if the controller cannot work that out.
    fn desired_healthy(&self, scale: Option<u32>) -> Option<u32> {
        match (self.limit, scale) {
            (Limit::MinAvailable(Share::Pods(pods)), _) => Some(pods),
            (Limit::Unset, _) | (_, None | Some(0)) => None,
            (Limit::MinAvailable(share), Some(scale)) => Some(share.rounded_up(scale)),
            (Limit::MaxUnavailable(share), Some(scale)) => {
                Some(scale.saturating_sub(share.rounded_up(scale)))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::yaml;

    #[test]
    fn both_kinds_of_percentage_round_up() {
        let cases = [
            ("minAvailable: 1", 1, Some(1), 0),
            ("minAvailable: 1", 3, None, 2),
            ("minAvailable: 80%", 4, Some(4), 0),
            ("minAvailable: 80%", 5, Some(5), 1),
            ("maxUnavailable: 10%", 2, Some(2), 1),
            ("maxUnavailable: 0", 2, Some(2), 0),
            ("maxUnavailable: 5", 2, Some(2), 2),
            ("maxUnavailable: 1", 3, None, 0),
            ("", 2, Some(2), 0),
        ];
        for (limit, healthy, scale, allowed) in cases {
            let budget = DisruptionBudget::read(&yaml::parse(&format!("spec: {{{limit}}}")).unwrap());
            assert_eq!(budget.disruptions_allowed(healthy, scale), allowed, "{limit} of {healthy}");
        }
    }
}
