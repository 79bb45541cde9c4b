# A sweep as a KubeRay job. UNTESTED: it has never run on Kubernetes.
# It needs an image with tunery[cluster], a volume claim `tunery` that holds sweep.yaml and its data,
# and a secret `mlflow` with MLFLOW_TRACKING_URI and the login.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: tunery-sweep
spec:
  # The run folder outlives the pods, so each retry resumes the sweep.
  entrypoint: tunery run /data/sweep.yaml --address auto --out /data/runs/sweep
  backoffLimit: 3
  shutdownAfterJobFinishes: true
  rayClusterSpec:
    enableInTreeAutoscaling: true
    autoscalerOptions: {version: v2}
    headGroupSpec:
      rayStartParams: {num-cpus: "0", disable-usage-stats: "true"}
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: ray
              image: &image registry.example.com/tunery:latest
              env:
                - {name: HF_HOME, value: /data/huggingface} # only the head downloads models
              envFrom:
                - secretRef: {name: mlflow}
              resources:
                limits: {cpu: "4", memory: 16Gi}
              volumeMounts:
                - {name: data, mountPath: /data}
          volumes:
            - name: data
              persistentVolumeClaim: {claimName: tunery}
    workerGroupSpecs:
      - groupName: gpu
        replicas: 0
        minReplicas: 0
        maxReplicas: 8
        rayStartParams: {}
        template:
          spec:
            restartPolicy: Never
            containers:
              - name: ray
                image: *image
                resources: # KubeRay gives these limits to Ray, and trials are placed within them
                  limits: {cpu: "8", memory: 32Gi, nvidia.com/gpu: 1}
