# This file is in the spelling that dbt 1.12 introduced.
models:
  - name: refunds
    semantic_model: {enabled: true}
    agg_time_dimension: refunded_on
    columns:
      - name: refund_id
        entity: {name: refund, type: primary}
      - name: sale
        entity: {name: purchase, type: foreign}
      - name: refunded_on
        granularity: day
        dimension: {type: time}
      - name: reason
        dimension: categorical
    derived_semantics:
      dimensions:
        - {name: is_small, type: categorical, expr: "CASE WHEN amount < 10 THEN 'yes' ELSE 'no' END"}
    metrics:
      - name: refunded_amount
        label: Refunded amount
        description: Money paid back to customers.
        type: simple
        agg: sum
        expr: amount
      - {name: refund_count, type: simple, agg: count, expr: 1, hidden: true}

  - name: calendar
    time_spine:
      standard_granularity_column: date_day
    columns:
      - {name: date_day, granularity: day}

metrics:
  - name: net_revenue
    label: Net revenue
    description: Revenue less refunds.
    type: derived
    expr: revenue - COALESCE(refunded_amount, 0)
    input_metrics: [{name: revenue}, {name: refunded_amount}]
  - name: refund_rate
    label: Refund rate
    description: Refunds for each order.
    type: ratio
    numerator: refund_count
    denominator: order_count
  - name: refunds_year_to_date
    label: Refunds, year to date
    type: cumulative
    input_metric: refunded_amount
    grain_to_date: year
    period_agg: last
