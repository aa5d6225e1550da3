apiVersion: unwedge/v1
kind: Config
repositories:
  https://git.example.com/team/fleet.git: .
clusters:
  - name: staging
    paths: [overlays/staging]
    kubeVersion: "1.34"
  - name: production
    paths: [overlays/production]
    kubeVersion: "1.33"
    platform: kubeadm
