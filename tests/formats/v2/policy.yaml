version: 1
weights:  # of the overall score
  "attribution": 0.55
  "relevance": 0.2
  "specificity": 0.15
  "context_quality": 0.1
rules:  # the first whose conditions all hold decides
  - when: ["empty"]
    decision: REJECT
    failure_type: empty
    next_action: retry_specific
  - when: ["abstained"]
    decision: REVIEW
    failure_type: abstained
    next_action: retrieve_more
  - when: ["no_context", "not small_talk"]
    decision: REVIEW
    failure_type: poor_retrieval
    next_action: retrieve_more
  - when: ["other_language", "not wrong_value", "not scorer_failed"]
    decision: REVIEW
    failure_type: uncertain
    next_action: human_review
  - when: ["scorer_failed"]
    decision: REVIEW
    failure_type: uncertain
    next_action: human_review
  - when: ["attribution < 0.3", "specificity >= 0.4", "context_quality < 0.5"]
    decision: REJECT
    failure_type: poor_retrieval
    next_action: retrieve_more
  - when: ["attribution < 0.3", "specificity >= 0.4"]
    decision: REJECT
    failure_type: hallucination
    next_action: regenerate_grounded
  - when: ["context_quality < 0.1"]
    decision: REVIEW
    failure_type: poor_retrieval
    next_action: retrieve_more
  - when: ["specificity < 0.4"]
    decision: REVIEW
    failure_type: weak_grounding
    next_action: retry_specific
  - when: ["attribution < 0.45", "context_quality < 0.5"]
    decision: REVIEW
    failure_type: poor_retrieval
    next_action: retrieve_more
  - when: ["attribution < 0.45"]
    decision: REVIEW
    failure_type: weak_grounding
    next_action: retry_specific
  - when: ["relevance < 0.25"]
    decision: REVIEW
    failure_type: off_topic
    next_action: retry_on_topic
  - when: ["overall < 0.4"]
    decision: REJECT
    failure_type: low_quality
    next_action: regenerate_grounded
  - when: ["attribution < 0.65"]
    decision: REVIEW
    failure_type: uncertain
    next_action: human_review
  - when: []
    decision: ACCEPT
    failure_type: none
    next_action: serve
