//! The ids of a cluster's parts. Each is good only for the [`Cluster`] that gave it out.

use std::ops::Index;

use super::{ApiService, Backend, BackendRule, BoundPolicy, Budget, Cluster, ConversionWebhook};
use super::{Finalizer, NodePool, StartupTaint, Webhook, Workload};

macro_rules! ids {
    ($($id:ident: $part:ident in $field:ident;)*) => {$(
        index_vec::define_index_type! {
            #[doc = concat!("Names a [`", stringify!($part), "`].")]
            pub struct $id = u32;
        }

        impl Index<$id> for Cluster {
            type Output = $part;

            fn index(&self, id: $id) -> &$part {
                &self.$field[id]
            }
        }
    )*};
}

ids! {
    WorkloadId: Workload in workloads;
    BackendId: Backend in backends;
    WebhookId: Webhook in webhooks;
    PolicyId: BoundPolicy in policies;
    RuleId: BackendRule in rules;
    ConversionId: ConversionWebhook in conversions;
    ApiServiceId: ApiService in api_services;
    BudgetId: Budget in budgets;
    FinalizerId: Finalizer in finalizers;
    NodePoolId: NodePool in node_pools;
    StartupTaintId: StartupTaint in startup_taints;
}
