//! Finds the workloads that a Service may select, without looking at all of a crowded namespace.

use rustc_hash::FxHashMap;

use super::{Cluster, WorkloadId};
use crate::model::{Object, Operator, Selector, Spec, Term};
use crate::value::Text;

/// Fewer workloads than this are looked through sooner than they are indexed.
const CROWDED: usize = 32;

/// For each crowded namespace, its workloads by the key and value of each label of their pods.
pub(super) type ByLabel = FxHashMap<Text, FxHashMap<(Text, Text), Vec<WorkloadId>>>;

impl Cluster {
    /// Comes after programs have added their workloads and labels.
    pub(super) fn index_pod_labels(&mut self) {
        for (namespace, ids) in self.workloads_by_namespace.iter().filter(|(_, ids)| ids.len() >= CROWDED) {
            let index = self.workloads_by_label.entry(namespace.clone()).or_default();
            for id in ids {
                for (key, value) in self.workloads[*id].pod_labels().entries() {
                    index.entry((key.clone(), value.str().into())).or_default().push(*id);
                }
            }
        }
    }

    /// Workloads of a namespace, among which are all whose pods `selector` selects.
    pub(crate) fn candidates_in(&self, namespace: &str, selector: &Selector) -> &[WorkloadId] {
        let Some(index) = self.workloads_by_label.get(namespace) else { return self.workloads_in(namespace) };
        let by_term = |term: &Term| match (term.operator, term.values.as_slice()) {
            // No workload is indexed by the label that its controller adds for each revision.
            (Operator::In, [value]) if !term.key.ends_with("-hash") => {
                Some(index.get(&(term.key.clone(), value.clone())).map_or(&[][..], Vec::as_slice))
            }
            _ => None,
        };
        selector
            .terms
            .iter()
            .filter_map(by_term)
            .min_by_key(|ids| ids.len())
            .unwrap_or(self.workloads_in(namespace))
    }

    /// Workloads among which are all that `service` selects.
    pub(super) fn candidates_for(&self, service: &Object) -> &[WorkloadId] {
        let namespace = &service.id.namespace;
        let (Some(index), Spec::Service(spec)) = (self.workloads_by_label.get(namespace), &service.spec)
        else {
            return self.workloads_in(namespace);
        };
        let with_label = |(key, value): (&Text, &Text)| {
            index.get(&(key.clone(), value.clone())).map_or(&[][..], Vec::as_slice)
        };
        spec.selector.iter().map(with_label).min_by_key(|ids| ids.len()).unwrap_or_default()
    }
}
