{{- $name := include "metrale-load.name" . -}}
# A Job cannot be changed, so each revision has its own: `helm upgrade` starts a new run.
apiVersion: batch/v1
kind: Job
metadata:
  {{- $component := dict "app.kubernetes.io/component" "master" }}
  {{- include "metrale-load.metadata" (list . (printf "master-%d" .Release.Revision) $component) | nindent 2 }}
spec:
  # The exit code is the verdict. A second try could turn a failure into a pass.
  backoffLimit: 0
  template:
    {{- include "metrale-load.pod" (list . "master" .Values.master) | nindent 4 }}
          args:
            - run
            - /plan/plan.yaml
            - --out=/runs/$(POD_NAME)
            - --listen=0.0.0.0:{{ int .Values.master.port }}
            - --expect-workers={{ int .Values.workers.count }}
            - --worker-wait={{ int .Values.master.workerWait }}
            - --metrics=0.0.0.0:{{ int .Values.metrics.port }}
            {{- with .Values.metrics.push }}
            - {{ printf "--push=%s" . | quote }}
            {{- end }}
          ports:
            - {name: workers, containerPort: {{ int .Values.master.port }}}
            - {name: metrics, containerPort: {{ int .Values.metrics.port }}}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: plan, mountPath: /plan, readOnly: true}
            - {name: runs, mountPath: /runs}
            - {name: tmp, mountPath: /tmp}
            {{- range .Values.master.volumeMounts }}
            - {{ toJson . }}
            {{- end }}
      terminationGracePeriodSeconds: {{ int .Values.master.gracePeriod }}
      volumes:
        - name: plan
          configMap: {name: {{ $name }}-plan}
        - name: runs
          persistentVolumeClaim: {claimName: {{ .Values.storage.existingClaim | default (printf "%s-runs" $name) | quote }}}
        - name: tmp
          emptyDir: {}
        {{- range .Values.master.volumes }}
        - {{ toJson . }}
        {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "metrale-load.metadata" (list . "master" dict) | nindent 2 }}
spec:
  # Only this revision's master, never one that an upgrade is still ending.
  selector:
    batch.kubernetes.io/job-name: {{ $name }}-master-{{ .Release.Revision }}
  ports:
    - {name: workers, port: {{ int .Values.master.port }}, targetPort: workers}
