semantic_models:
  - name: orders
    model: ref('orders')
    description: One row for each order.
    defaults:
      agg_time_dimension: ordered_at
    entities:
      - {name: purchase, type: primary, expr: order_id}
      - {name: customer, type: foreign, expr: buyer}
    dimensions:
      - name: ordered_at
        type: time
        type_params: {time_granularity: day}
      - {name: status, type: categorical}
      - {name: channel, type: categorical, description: 'web, app or store'}
      - {name: is_large, type: categorical, expr: "CASE WHEN subtotal >= 100 THEN 'yes' ELSE 'no' END"}
    measures:
      - {name: subtotal, agg: sum}
      - {name: order_total, agg: sum, expr: subtotal + tax}
      - {name: tax, agg: sum}
      - {name: cost, agg: sum}
      - name: order_count
        agg: count
        expr: 1
        description: Orders placed, whatever became of them.
        create_metric: true
      - {name: buyer_count, agg: count_distinct, expr: buyer}
      - {name: middle_subtotal, agg: median, expr: subtotal}

  - name: customers
    model: ref('customers')
    defaults:
      agg_time_dimension: joined_on
    entities:
      - {name: customer, type: primary, expr: customer_id}
      - {name: country, type: foreign, expr: country_code}
    dimensions:
      - name: joined_on
        type: time
        type_params: {time_granularity: day}
      - {name: segment, type: categorical, description: consumer or business}
      - {name: email, type: categorical}
    measures:
      - {name: customer_count, agg: count, expr: customer_id}

  - name: countries
    model: ref('countries')
    entities:
      - {name: country, type: primary, expr: code}
    dimensions:
      - {name: region, type: categorical}

  - name: stock
    model: ref('stock')
    primary_entity: stock_count
    defaults:
      agg_time_dimension: counted_on
    dimensions:
      - name: counted_on
        type: time
        type_params: {time_granularity: day}
      - {name: warehouse, type: categorical}
    measures:
      - name: units
        agg: sum
        non_additive_dimension: {name: counted_on, window_choice: max}

metrics:
  - name: revenue
    label: Revenue
    description: What was sold, without tax or cancelled orders.
    type: simple
    type_params: {measure: subtotal}
    filter: "{{ Dimension('purchase__status') }} <> 'cancelled'"
  - name: gross_sales
    label: Gross sales
    description: What customers were charged, with tax.
    type: simple
    type_params:
      measure:
        name: order_total
        filter: "{{ Dimension('purchase__status') }} <> 'cancelled'"
  - name: tax_collected
    label: Tax collected
    type: simple
    type_params: {measure: tax}
    filter: "{{ Dimension('purchase__status') }} <> 'cancelled'"
  - name: cost_of_goods
    label: Cost of goods
    description: What the goods that were sold cost us.
    type: simple
    type_params: {measure: cost}
    filter: "{{ Dimension('purchase__status') }} <> 'cancelled'"
  - name: buyers
    label: Buyers
    description: Customers who placed an order.
    type: simple
    type_params: {measure: buyer_count}
  - name: median_order
    label: Median order
    type: simple
    type_params: {measure: middle_subtotal}
  - name: business_revenue
    label: Business revenue
    description: Revenue from companies.
    type: simple
    type_params:
      measure: {name: subtotal, fill_nulls_with: 0, join_to_timespine: true}
    filter:
      - "{{ Dimension('purchase__status') }} <> 'cancelled'"
      - "{{ Dimension('customer__segment') }} = 'business'"
  - name: new_customers
    label: New customers
    description: Customers, by the day on which they joined.
    type: simple
    type_params: {measure: customer_count}
  - name: loyal_customers
    label: Loyal customers
    description: Customers with ten orders or more.
    type: simple
    type_params: {measure: customer_count}
    filter: "{{ Metric('order_count', group_by=['customer']) }} >= 10"
  - name: stock_on_hand
    label: Stock on hand
    description: Units in the warehouses at the latest count.
    type: simple
    type_params: {measure: units}

  - name: average_order_value
    label: Average order value
    type: ratio
    type_params:
      numerator: revenue
      denominator:
        name: order_count
        filter: "{{ Dimension('purchase__status') }} <> 'cancelled'"
  - name: cancellation_rate
    label: Cancellation rate
    type: ratio
    type_params:
      numerator:
        name: order_count
        alias: cancelled
        filter: "{{ Dimension('purchase__status') }} = 'cancelled'"
      denominator: order_count
  - name: gross_margin
    label: Gross margin
    type: ratio
    type_params: {numerator: gross_profit, denominator: revenue}

  - name: gross_profit
    label: Gross profit
    type: derived
    type_params:
      expr: revenue - cost_of_goods
      metrics: [revenue, {name: cost_of_goods}]
  - name: revenue_growth
    label: Revenue growth
    description: The change from the month before, in percent.
    type: derived
    type_params:
      expr: (revenue - previous) * 100.0 / previous
      metrics:
        - name: revenue
        - {name: revenue, alias: previous, offset_window: 1 month}

  - name: cumulative_revenue
    label: Cumulative revenue
    description: All revenue so far.
    type: cumulative
    type_params:
      measure: subtotal
      cumulative_type_params: {period_agg: last}
    filter: "{{ Dimension('purchase__status') }} <> 'cancelled'"
  - name: weekly_active_buyers
    label: Weekly active buyers
    description: Customers who ordered in the last seven days.
    type: cumulative
    type_params:
      measure: buyer_count
      cumulative_type_params: {window: 7 days}
  - name: orders_month_to_date
    label: Orders, month to date
    type: cumulative
    type_params:
      measure: order_count
      cumulative_type_params: {grain_to_date: month}

  - name: first_month_conversion
    label: First-month conversion
    description: The share of new customers who order within 30 days.
    type: conversion
    type_params:
      conversion_type_params:
        entity: customer
        base_measure: customer_count
        conversion_measure: order_count
        window: 30 days
