# The paper's grid as a KubeRay job.
#
# You provide: an image with depool-stats and this folder at /runners, a volume claim `depool-data`
# with the corpora, and a token:
#
#   kubectl create secret generic depool-ray --from-literal=token="$(openssl rand -hex 32)"
#
# Only the head mounts the volume. KubeRay starts Ray itself, with the API server that probes cloud
# metadata addresses, so the network policy keeps every pod to the job's own pods and DNS. The model
# hub is then out of reach too: put the checkpoints under /data/huggingface first.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: depool-stats
spec:
  podSelector: &ours
    matchLabels: { app: depool-stats }
  policyTypes: [Egress]
  egress:
    - to:
        - podSelector: *ours
    - to:
        - namespaceSelector:
            matchLabels: { kubernetes.io/metadata.name: kube-system }
      ports:
        - { port: 53, protocol: UDP }
        - { port: 53, protocol: TCP }
---
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: depool-stats
spec:
  entrypoint: >-
    depool-stats sweep /data/E-DAIC /data/MODMA --config /runners/paper.toml
    --out /data/crossval --ray-address auto --device cuda
  backoffLimit: 3 # each try resumes
  shutdownAfterJobFinishes: true
  rayClusterSpec:
    rayVersion: "2.61.0"
    headGroupSpec:
      rayStartParams: { num-cpus: "0", disable-usage-stats: "true" }
      template:
        metadata:
          labels: { app: depool-stats }
        spec:
          containers:
            - name: head
              image: depool-stats:0.1.0
              env: &environment
                - { name: RAY_AUTH_MODE, value: token }
                - name: RAY_AUTH_TOKEN
                  valueFrom:
                    secretKeyRef: { name: depool-ray, key: token }
                - { name: DEPOOL_STATS_CACHE, value: /data/cache }
                - { name: HF_HOME, value: /data/huggingface }
              resources:
                limits: { cpu: 4, memory: 48Gi }
              volumeMounts:
                - { name: data, mountPath: /data }
          volumes:
            - name: data
              persistentVolumeClaim: { claimName: depool-data }
    workerGroupSpecs:
      - groupName: gpus
        replicas: 4
        minReplicas: 4
        maxReplicas: 4
        rayStartParams: {}
        template:
          metadata:
            labels: { app: depool-stats }
          spec:
            containers:
              - name: worker
                image: depool-stats:0.1.0
                env: *environment
                resources:
                  limits: { cpu: 8, memory: 48Gi, nvidia.com/gpu: 1 }
  submitterPodTemplate:
    metadata:
      labels: { app: depool-stats }
    spec:
      restartPolicy: Never
      containers:
        - name: submitter
          image: depool-stats:0.1.0
          env: *environment
