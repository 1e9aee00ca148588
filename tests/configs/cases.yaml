# Good and bad KubeSchedulerConfigurations, without their apiVersion and kind.
# tests/oracle/oracle verify configs records what kube-scheduler makes of them in verdicts.json.

# Top level
empty: ''
null-fields: |
  profiles: [{plugins: {score: null}, pluginConfig: null}]
  extenders:
every-top-level-field: |
  parallelism: 4
  percentageOfNodesToScore: 30
  podInitialBackoffSeconds: 2
  podMaxBackoffSeconds: 2
  enableProfiling: false
  enableContentionProfiling: false
  delayCacheUntilActive: true
  clientConnection: {qps: 7.5, burst: 9, contentType: application/json}
  leaderElection: {leaseDuration: 1m30s, renewDeadline: 1.5s, retryPeriod: 500ms, resourceLock: leases}
unknown-field: |
  profile: []
wrong-case: |
  Parallelism: 4
duplicate-field: |
  parallelism: 4
  parallelism: 5
quoted-number: |
  parallelism: '4'
whole-float: |
  percentageOfNodesToScore: 50.0
no-workers: |
  parallelism: 0
percentage-too-high: |
  percentageOfNodesToScore: 101
no-initial-backoff: |
  podInitialBackoffSeconds: 0
backoff-above-maximum: |
  podInitialBackoffSeconds: 11
negative-burst: |
  clientConnection: {burst: -1}
old-lock: |
  leaderElection: {resourceLock: endpoints}
old-lock-unused: |
  leaderElection: {leaderElect: false, resourceLock: endpoints}
short-lease: |
  leaderElection: {leaseDuration: 5s}
duration-in-words: |
  leaderElection: {retryPeriod: 2 seconds}
retired-field: |
  healthzBindAddress: 127.0.0.1:10251

# Profiles
two-profiles: |
  profiles:
  - schedulerName: default-scheduler
  - schedulerName: packing
    percentageOfNodesToScore: 100
    plugins: {score: {disabled: [{name: ImageLocality}]}}
second-profile-unnamed: |
  profiles: [{schedulerName: one}, {}]
empty-name: |
  profiles: [{schedulerName: ''}]
same-name-twice: |
  profiles: [{schedulerName: one}, {schedulerName: one}]
negative-profile-percentage: |
  profiles: [{percentageOfNodesToScore: -1}]
queue-sort-differs: |
  profiles: [{schedulerName: one}, {schedulerName: two, plugins: {queueSort: {enabled: [{name: PrioritySort}]}}}]

# Merging
weight-in-place: |
  profiles: [{plugins: {multiPoint: {enabled: [{name: ImageLocality, weight: 9}, {name: TaintToleration}]}}}]
moved-to-end: |
  profiles: [{plugins: {multiPoint: {disabled: [{name: NodeAffinity}], enabled: [{name: NodeAffinity, weight: 4}]}}}]
filter-moved-to-front: |
  profiles: [{plugins: {filter: {enabled: [{name: InterPodAffinity}, {name: NodePorts}]}}}]
filter-moved-to-end: |
  profiles: [{plugins: {filter: {disabled: [{name: NodeName}], enabled: [{name: NodeName}, {name: VolumeZone}]}}}]
score-weight-wins: |
  profiles: [{plugins: {multiPoint: {enabled: [{name: NodeAffinity, weight: 7}]}, score: {enabled: [{name: NodeAffinity}, {name: ImageLocality, weight: 5}]}}}]
negative-weight: |
  profiles: [{plugins: {multiPoint: {enabled: [{name: ImageLocality, weight: -2}]}}}]
negative-weight-first: |
  profiles: [{plugins: {score: {enabled: [{name: ImageLocality, weight: -2}]}}}]
only-listed-scores: |
  profiles: [{plugins: {score: {disabled: [{name: '*'}], enabled: [{name: ImageLocality, weight: 3}]}}}]
on-at-one-point: |
  profiles: [{plugins: {multiPoint: {disabled: [{name: TaintToleration}]}, filter: {enabled: [{name: TaintToleration}]}}}]
from-scratch: |
  profiles: [{plugins: {multiPoint: {disabled: [{name: '*'}], enabled: [{name: PrioritySort}, {name: NodeResourcesFit}, {name: DefaultBinder}]}}}]
disabling-unknown-name: |
  profiles: [{plugins: {multiPoint: {disabled: [{name: Absent}]}, filter: {disabled: [{name: Absent}]}}}]
preemption-at-pre-enqueue: |
  profiles: [{plugins: {preEnqueue: {enabled: [{name: DefaultPreemption}]}}}]
everything-disabled: |
  profiles: [{plugins: {multiPoint: {disabled: [{name: '*'}]}}}]
no-binder: |
  profiles: [{plugins: {bind: {disabled: [{name: DefaultBinder}]}}}]
wrong-point: |
  profiles: [{plugins: {score: {enabled: [{name: NodePorts}]}}}]
devices-at-score: |
  profiles: [{plugins: {score: {enabled: [{name: DynamicResources}]}}}]
twice-at-a-point: |
  profiles: [{plugins: {filter: {enabled: [{name: NodePorts}, {name: NodePorts}]}}}]
twice-at-multi-point: |
  profiles: [{plugins: {multiPoint: {enabled: [{name: NodePorts}, {name: NodePorts}]}}}]
two-queue-sorts: |
  profiles: [{plugins: {queueSort: {enabled: [{name: PrioritySort}, {name: PrioritySort}]}}}]
unknown-point: |
  profiles: [{plugins: {scores: {enabled: []}}}]
placement-point: |
  profiles: [{plugins: {placementScore: {enabled: []}}}]
nameless-plugin: |
  profiles: [{plugins: {filter: {enabled: [{weight: 1}]}}}]
all-enabled: |
  profiles: [{plugins: {filter: {enabled: [{name: '*'}]}}}]
huge-weight: |
  profiles: [{plugins: {score: {enabled: [{name: ImageLocality, weight: 3000000000}]}}}]
in-tree-limits-at-filter: |
  profiles: [{plugins: {filter: {enabled: [{name: EBSLimits}]}}}]
in-tree-limits-at-multi-point: |
  profiles: [{plugins: {multiPoint: {enabled: [{name: CinderLimits}]}}}]
declared-features: |
  profiles: [{plugins: {multiPoint: {enabled: [{name: NodeDeclaredFeatures}]}}}]

# Args
args-twice: |
  profiles: [{pluginConfig: [{name: NodeAffinity}, {name: NodeAffinity}]}]
args-of-argless-plugin: |
  profiles: [{pluginConfig: [{name: TaintToleration, args: {any: thing}}]}]
args-of-absent-plugin: |
  profiles: [{pluginConfig: [{name: Absent, args: [1, 2]}]}]
args-with-header: |
  profiles: [{pluginConfig: [{name: InterPodAffinity, args: {apiVersion: kubescheduler.config.k8s.io/v1, kind: InterPodAffinityArgs, hardPodAffinityWeight: 0}}]}]
args-of-wrong-kind: |
  profiles: [{pluginConfig: [{name: InterPodAffinity, args: {kind: NodeAffinityArgs}}]}]
args-not-a-mapping: |
  profiles: [{pluginConfig: [{name: InterPodAffinity, args: 5}]}]
unknown-arg: |
  profiles: [{pluginConfig: [{name: InterPodAffinity, args: {hardWeight: 1}}]}]
hard-weight-too-high: |
  profiles: [{pluginConfig: [{name: InterPodAffinity, args: {hardPodAffinityWeight: 101}}]}]
bad-args-of-disabled-plugin: |
  profiles: [{plugins: {multiPoint: {disabled: [{name: InterPodAffinity}]}}, pluginConfig: [{name: InterPodAffinity, args: {hardPodAffinityWeight: -1}}]}]
bad-args-of-disabled-fit: |
  profiles: [{plugins: {multiPoint: {disabled: [{name: NodeResourcesFit}]}}, pluginConfig: [{name: NodeResourcesFit, args: {scoringStrategy: {type: Fullest}}}]}]
unknown-arg-of-disabled-fit: |
  profiles: [{plugins: {multiPoint: {disabled: [{name: NodeResourcesFit}]}}, pluginConfig: [{name: NodeResourcesFit, args: {strategy: {}}}]}]
most-allocated: |
  profiles: [{pluginConfig: [{name: NodeResourcesFit, args: {scoringStrategy: {type: MostAllocated, resources: [{name: cpu}, {name: example.com/gpu, weight: 100}]}}}]}]
strategy-without-type: |
  profiles: [{pluginConfig: [{name: NodeResourcesFit, args: {scoringStrategy: {resources: [{name: cpu, weight: 1}]}}}]}]
unknown-strategy: |
  profiles: [{pluginConfig: [{name: NodeResourcesFit, args: {scoringStrategy: {type: Fullest}}}]}]
resource-weight-too-high: |
  profiles: [{pluginConfig: [{name: NodeResourcesFit, args: {scoringStrategy: {type: MostAllocated, resources: [{name: cpu, weight: 101}]}}}]}]
ratio: |
  profiles: [{pluginConfig: [{name: NodeResourcesFit, args: {scoringStrategy: {type: RequestedToCapacityRatio, requestedToCapacityRatio: {shape: [{utilization: 0, score: 10}, {utilization: 100}]}}}}]}]
ratio-without-shape: |
  profiles: [{pluginConfig: [{name: NodeResourcesFit, args: {scoringStrategy: {type: RequestedToCapacityRatio}}}]}]
empty-shape: |
  profiles: [{pluginConfig: [{name: NodeResourcesFit, args: {scoringStrategy: {type: RequestedToCapacityRatio, requestedToCapacityRatio: {shape: []}}}}]}]
unsorted-shape: |
  profiles: [{pluginConfig: [{name: NodeResourcesFit, args: {scoringStrategy: {type: RequestedToCapacityRatio, requestedToCapacityRatio: {shape: [{utilization: 50}, {utilization: 50}]}}}}]}]
shape-score-too-high: |
  profiles: [{pluginConfig: [{name: NodeResourcesFit, args: {scoringStrategy: {type: RequestedToCapacityRatio, requestedToCapacityRatio: {shape: [{score: 11}]}}}}]}]
ignored-resources: |
  profiles: [{pluginConfig: [{name: NodeResourcesFit, args: {ignoredResources: [example.com/gpu], ignoredResourceGroups: [example.org]}}]}]
group-with-slash: |
  profiles: [{pluginConfig: [{name: NodeResourcesFit, args: {ignoredResourceGroups: [example.com/gpu]}}]}]
balance-weight: |
  profiles: [{pluginConfig: [{name: NodeResourcesBalancedAllocation, args: {resources: [{name: cpu, weight: 2}]}}]}]
balance-twice: |
  profiles: [{pluginConfig: [{name: NodeResourcesBalancedAllocation, args: {resources: [{name: cpu}, {name: cpu}]}}]}]
spread-list: |
  profiles: [{pluginConfig: [{name: PodTopologySpread, args: {defaultingType: List, defaultConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule}]}}]}]
spread-off: |
  profiles: [{pluginConfig: [{name: PodTopologySpread, args: {defaultingType: List, defaultConstraints: []}}]}]
spread-system-with-list: |
  profiles: [{pluginConfig: [{name: PodTopologySpread, args: {defaultConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule}]}}]}]
spread-twice: |
  profiles: [{pluginConfig: [{name: PodTopologySpread, args: {defaultingType: List, defaultConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule}, {maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule}]}}]}]
spread-no-skew: |
  profiles: [{pluginConfig: [{name: PodTopologySpread, args: {defaultingType: List, defaultConstraints: [{maxSkew: 0, topologyKey: zone, whenUnsatisfiable: DoNotSchedule}]}}]}]
spread-no-action: |
  profiles: [{pluginConfig: [{name: PodTopologySpread, args: {defaultingType: List, defaultConstraints: [{maxSkew: 1, topologyKey: zone}]}}]}]
spread-selector: |
  profiles: [{pluginConfig: [{name: PodTopologySpread, args: {defaultingType: List, defaultConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {}}]}}]}]
added-affinity: |
  profiles: [{pluginConfig: [{name: NodeAffinity, args: {addedAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: pool, operator: In, values: [web]}]}]}}}}]}]
added-affinity-no-values: |
  profiles: [{pluginConfig: [{name: NodeAffinity, args: {addedAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: pool, operator: In}]}]}}}}]}]
added-affinity-operator: |
  profiles: [{pluginConfig: [{name: NodeAffinity, args: {addedAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: pool, operator: Like}]}]}}}}]}]
no-candidates: |
  profiles: [{pluginConfig: [{name: DefaultPreemption, args: {minCandidateNodesPercentage: 0, minCandidateNodesAbsolute: 0}}]}]
absolute-candidates: |
  profiles: [{pluginConfig: [{name: DefaultPreemption, args: {minCandidateNodesPercentage: 0}}]}]
negative-bind-timeout: |
  profiles: [{pluginConfig: [{name: VolumeBinding, args: {bindTimeoutSeconds: -1}}]}]
volume-shape-without-gate: |
  profiles: [{pluginConfig: [{name: VolumeBinding, args: {shape: [{utilization: 0, score: 0}]}}]}]
filter-timeout: |
  profiles: [{pluginConfig: [{name: DynamicResources, args: {filterTimeout: 0s}}]}]
negative-filter-timeout: |
  profiles: [{pluginConfig: [{name: DynamicResources, args: {filterTimeout: -1s}}]}]
binding-timeout: |
  profiles: [{pluginConfig: [{name: DynamicResources, args: {bindingTimeout: 1m}}]}]

# Extenders
extender: |
  extenders:
  - {filterVerb: filter, prioritizeVerb: rank, weight: 2, httpTimeout: 30s, enableHTTPS: false,
     ignorable: true, managedResources: [{name: example.com/gpu, ignoredByScheduler: true}]}
extender-without-weight: |
  extenders: [{prioritizeVerb: rank}]
two-binders: |
  extenders: [{bindVerb: bind}, {bindVerb: bind}]
extender-manages-cpu: |
  extenders: [{managedResources: [{name: cpu}]}]
resource-managed-twice: |
  extenders: [{managedResources: [{name: example.com/gpu}]}, {managedResources: [{name: example.com/gpu}]}]
extender-timeout-as-number: |
  extenders: [{httpTimeout: 30}]
