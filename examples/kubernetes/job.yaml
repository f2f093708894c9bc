# Reads every picture under in/ on a shared volume, in 16 shards. docs/cluster.md is the manual.
apiVersion: batch/v1
kind: Job
metadata:
  name: thole-ocr
spec:
  completionMode: Indexed
  completions: 16 # the N of --shard, below
  parallelism: 4
  # Each retry resumes. A shard that has a bad file ends as failed, with all its records written.
  backoffLimitPerIndex: 2
  podReplacementPolicy: Failed # A new pod would find the output locked by one that is still stopping.
  podFailurePolicy:
    rules:
      - action: Ignore # An eviction does not use up a retry.
        onPodConditions:
          - type: DisruptionTarget
            status: "True"
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        # This user or group must be able to read in/ and write out/. No fsGroup: shared volumes seldom honour it.
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: thole
          image: thole-ocr:1 # as you pushed it
          args:
            - ocr
            - --det=/models/det
            - --rec=/models/rec
            - --shard=$(JOB_COMPLETION_INDEX)/16
            - --output=/data/out/part-$(JOB_COMPLETION_INDEX).jsonl
            - --resume
            - /data/in
          env:
            - name: THOLE_CACHE # Or else every pod that meets a PDF compiles the engine.
              value: /data/out/.cache
          resources:
            limits:
              cpu: "2" # Thole sizes its threads by this.
              memory: 2Gi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: data
              mountPath: /data
      volumes:
        - name: data
          persistentVolumeClaim:
            claimName: scans # ReadWriteMany
