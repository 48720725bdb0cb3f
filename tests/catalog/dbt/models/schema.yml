version: 2

sources:
  - name: raw
    schema: raw
    tables:
      - name: people
      - name: carts
        columns:
          - name: owner
            data_tests:
              - relationships: {arguments: {to: "source('raw', 'people')", field: pid}}
          - name: cashier
            data_tests:
              - relationships: {arguments: {to: "ref('clerks')", field: badge}}
          - name: merged_into
            data_tests:
              - relationships: {arguments: {to: "source('raw', 'carts')", field: cart}}

models:
  - name: stg_people
    columns:
      - name: pid
        data_tests: [unique, not_null]
  - name: people
    data_tests:
      - unique: {arguments: {column_name: pid}}
      - not_null: {arguments: {column_name: pid}}
  - name: visits
    columns:
      - name: pid
      - name: day
    constraints:
      - type: primary_key
        columns: [pid, day]
  - name: clerks
    columns:
      - name: badge
        constraints:
          - type: primary_key
  - name: tills
    columns:
      - name: till
        data_tests: [unique]
  - name: sales
    data_tests:
      - relationships: {arguments: {column_name: till, to: "ref('tills')", field: till}}
    constraints:
      - type: foreign_key
        columns: [visitor, day]
        to: ref('visits')
        to_columns: [pid, day]
    columns:
      - name: buyer
        data_tests:
          - relationships: {arguments: {to: "ref('stg_people')", field: pid}}
      - name: seller
        constraints:
          - type: foreign_key
            to: ref('clerks')
            to_columns: [badge]
      - name: basket
        constraints:
          - type: foreign_key
            expression: raw.carts (cart)
