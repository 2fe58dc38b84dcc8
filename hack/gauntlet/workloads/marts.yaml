inChart: true
policy: {mode: Propose, actions: null}
