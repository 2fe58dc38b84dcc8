kind: Job
inChart: true
