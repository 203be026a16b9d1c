# A head that Kubernetes starts again on any node: kubectl apply -f head-job.yaml
# The image has ratchet, rclone and the project. Each pod begins with no folder, and restores it from the mirror.
apiVersion: batch/v1
kind: Job
metadata:
  name: ratchet-head
spec:
  backoffLimit: 6
  podFailurePolicy:
    rules:
      - action: Ignore # An eviction or a lost node is no failure.
        onPodConditions: [{type: DisruptionTarget}]
      - action: FailJob # Bad input stays bad.
        onExitCodes: {operator: In, values: [2]}
  template:
    spec:
      restartPolicy: Never
      terminationGracePeriodSeconds: 120 # to save the trials, and complete the mirror
      containers:
        - name: head
          image: registry.example.com/sweep:1
          command: [ratchet, run, /project/tune.yaml, --mirror, "s3://my-bucket/sweep"]
          envFrom:
            - secretRef: {name: bucket-keys, optional: true} # AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY
          resources:
            limits: {cpu: 2}
