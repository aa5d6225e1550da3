//! The persistent volume of a random workload.

use serde_json::{Value, json};

use super::app::App;
use super::site::{Machine, Site, ZONE};
use crate::fleet::HOSTNAME;
use crate::random::{Dice, object, term};

const ONE_NODE: &str = "ReadWriteOnce";
const ONE_POD: &str = "ReadWriteOncePod";

/// Mounts a claim that is provisioned, or bound to a CSI or a local volume. The volume can be had on `home`.
pub(super) fn mount(dice: &mut Dice, app: &mut App, site: &Site, home: &Machine) {
    let mode = dice.pick(&[ONE_NODE, ONE_NODE, ONE_NODE, ONE_NODE, ONE_NODE, ONE_POD, "ReadWriteMany"]);
    let mut claim = json!({"accessModes": [mode], "resources": {"requests": {"storage": "1Gi"}}});
    let (name, driver) = (format!("{}-data", app.name), format!("{}.disks.example.com", app.name));
    app.container()["volumeMounts"] = json!([{"name": "data", "mountPath": "/data"}]);

    let is_provisioned = dice.percent(55);
    let is_local = !is_provisioned && mode == ONE_NODE && dice.percent(25);
    let driver_spec = dice.pick(&[
        json!({}),
        json!({"attachRequired": true}),
        json!({"attachRequired": true}),
        json!({"attachRequired": false}),
    ]);
    let has_driver_object = is_provisioned || (!is_local && dice.percent(65));
    let skips_attaching = has_driver_object && driver_spec["attachRequired"] == false;
    let is_attached = !is_local && !skips_attaching;
    if has_driver_object {
        app.companions.push(object(
            "storage.k8s.io/v1",
            "CSIDriver",
            "",
            &driver,
            json!({"spec": driver_spec}),
        ));
    }

    if is_provisioned {
        let binding = dice.pick(&["Immediate", "WaitForFirstConsumer"]);
        let class = json!({"provisioner": driver, "volumeBindingMode": binding});
        app.companions.push(object("storage.k8s.io/v1", "StorageClass", "", &name, class));
        claim["storageClassName"] = name.as_str().into();
        if app.kind == "StatefulSet" {
            app.spec["volumeClaimTemplates"] = json!([{"metadata": {"name": "data"}, "spec": claim}]);
            return;
        }
    } else {
        let mut volume =
            json!({"accessModes": [mode], "capacity": {"storage": "1Gi"}, "storageClassName": ""});
        if is_local {
            volume["local"] = json!({"path": "/mnt/data"});
        } else {
            volume["csi"] = json!({"driver": driver, "volumeHandle": name});
        }
        if is_local || dice.percent(40) {
            let key = if site.is_listed && !is_local { dice.pick(&[HOSTNAME, ZONE, ZONE]) } else { HOSTNAME };
            volume["nodeAffinity"] = only_on(key, home);
            app.selected.retain(|machine| machine.label(key) == home.label(key));
        }
        app.companions.push(object("v1", "PersistentVolume", "", &name, json!({"spec": volume})));
        claim["storageClassName"] = "".into();
        claim["volumeName"] = name.as_str().into();
    }
    app.companions.push(object("v1", "PersistentVolumeClaim", app.namespace, &name, json!({"spec": claim})));
    app.pod["volumes"] = json!([{"name": "data", "persistentVolumeClaim": {"claimName": name}}]);
    // Two pods that are free to part would share the volume only by luck.
    if mode == ONE_POD || (mode == ONE_NODE && is_attached && app.usable().len() > 1) {
        app.capacity = Some(1);
    }
}

fn only_on(key: &str, home: &Machine) -> Value {
    json!({"required": {"nodeSelectorTerms": [term(key, "In", &[home.label(key)])]}})
}
