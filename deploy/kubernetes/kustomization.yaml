# kubectl apply -k deploy/kubernetes, once tickmood.toml and secrets.env name your Kafka,
# PostgreSQL and bucket. See docs/deploy.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: tickmood

resources:
  - namespace.yaml
  - workers.yaml
  - api.yaml

images:
  - name: tickmood
    newName: registry.example.com/tickmood
    newTag: cpu

configMapGenerator:
  - name: tickmood
    files: [tickmood.toml]

secretGenerator:
  - name: tickmood
    envs: [secrets.env]

patches:
  - path: pod.yaml
    target: { kind: Deployment }
