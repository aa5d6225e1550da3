//! The nodes of a random disruption.

use serde_json::{Value, json};

use crate::fleet::HOSTNAME;
use crate::random::{Dice, object};

pub(super) const ZONE: &str = "topology.kubernetes.io/zone";
pub(super) const POOL: &str = "example.com/pool";
pub(super) const TAINT: &str = "dedicated";

#[derive(Clone)]
pub(super) struct Machine {
    pub(super) name: String,
    zone: &'static str,
    pool: &'static str,
    taint_effect: Option<&'static str>,
    /// In thousandths of a core. It has twice as many mebibytes.
    pub(super) size: usize,
}

pub(super) struct Site {
    pub(super) machines: Vec<Machine>,
    /// Whether the input holds them as Node objects. If not, they are three like nodes.
    pub(super) is_listed: bool,
}

impl Site {
    /// The first machine has no taint.
    pub(super) fn listed(dice: &mut Dice, most_zones: usize) -> Self {
        let zones = &["east", "west", "north"][..=dice.below(most_zones)];
        let pools = [("general", dice.pick(&[1900, 4000])), ("batch", dice.pick(&[1900, 4000, 6000]))];
        let count = dice.pick(&[1, 2, 2, 2, 3, 3, 3, 4]);
        let machine = |index: usize| {
            let (pool, size) = pools[usize::from(index > 0 && dice.percent(35))];
            let effect =
                dice.pick(&["NoSchedule", "NoSchedule", "NoSchedule", "NoExecute", "PreferNoSchedule"]);
            let taint_effect = (index > 0 && dice.percent(30)).then_some(effect);
            Machine {
                name: format!("worker-{}", index + 1),
                zone: zones[index % zones.len()],
                pool,
                taint_effect,
                size,
            }
        };
        Self { machines: (0..count).map(machine).collect(), is_listed: true }
    }

    pub(super) fn unlisted() -> Self {
        let machine =
            |name: &str| Machine { name: name.into(), zone: "", pool: "", taint_effect: None, size: 0 };
        Self { machines: ["node-a", "node-b", "node-c"].map(machine).into(), is_listed: false }
    }

    /// One that any pod may run on.
    pub(super) fn open_machine(&self, dice: &mut Dice) -> &Machine {
        dice.pick(&Vec::from_iter(self.machines.iter().filter(|machine| !machine.repels())))
    }

    pub(super) fn objects(&self) -> Vec<Value> {
        self.machines.iter().filter(|_| self.is_listed).map(Machine::object).collect()
    }
}

impl Machine {
    pub(super) fn label(&self, key: &str) -> &str {
        match key {
            ZONE => self.zone,
            POOL => self.pool,
            _ => &self.name,
        }
    }

    /// Whether it keeps off a pod that does not tolerate its taint.
    pub(super) fn repels(&self) -> bool {
        self.taint_effect.is_some_and(|effect| effect != "PreferNoSchedule")
    }

    fn object(&self) -> Value {
        let labels =
            json!({HOSTNAME: self.name, ZONE: self.zone, POOL: self.pool, "kubernetes.io/os": "linux"});
        let taints =
            Vec::from_iter(self.taint_effect.map(|it| json!({"key": TAINT, "value": "jobs", "effect": it})));
        let amounts = |size: usize| json!({"cpu": format!("{size}m"), "memory": format!("{}Mi", 2 * size), "pods": "110"});
        let status = json!({"capacity": amounts(self.size + 500), "allocatable": amounts(self.size)});
        object(
            "v1",
            "Node",
            "",
            &self.name,
            json!({"labels": labels, "spec": {"taints": taints}, "status": status}),
        )
    }
}
