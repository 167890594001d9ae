# One Vega-Lite specification for each kind of chart, used for the page, SVG and PDF alike.
# charts.py supplies the data and each $placeholder. A layer is omitted if the data lacks its `required_field`.
# A mark's `description` is its tooltip, shown on hover and on focus.
forest:
  encoding:
    x: {field: value, type: quantitative, axis: $value_axis, scale: $value_scale}
    y: &rows
      field: row
      type: ordinal
      scale: {type: band}
      title: $row_title
      # Vega centres only a label's first line on its row.
      axis: {labelExpr: "lines[datum.value]", labelOffset: {expr: "-6.5 * (length(lines[datum.value || 0]) - 1)"}}
  layer:
    - required_field: band_low
      mark: {type: rule, color: "#C9DCEB", strokeWidth: 10, aria: false}
      encoding: {x: {field: band_low}, x2: {field: band_high}}
    - mark: &reference_line {type: rule, color: "#59616E", aria: false}
      data: {values: [{value: $reference}]}
      encoding: {y: null}
    - required_field: low
      mark: {type: rule, strokeWidth: 2, aria: false}
      encoding:
        x: {field: low}
        x2: {field: high}
        yOffset: &group_offset {field: group, scale: {domain: $series_names}}
        # Okabe and Ito's colours, which stay distinct under colour blindness. Shapes differ as well.
        color: &colour
          field: group
          legend: $legend
          scale: {domain: $series_names, range: ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"]}
    - mark: &point {type: point, filled: true, size: 70, opacity: 1}
      encoding:
        yOffset: *group_offset
        color: *colour
        shape: &shape
          field: group
          legend: $legend
          scale: {domain: $series_names, range: [circle, triangle-up, square, diamond, triangle-down, cross]}
        description: &tooltip {field: tooltip}
    - required_field: comparison
      transform: [{calculate: datum.comparison_label, as: group}]
      mark: {<<: *point, aria: false}
      encoding: {x: {field: comparison}, yOffset: *group_offset, color: *colour, shape: *shape}
    - required_field: missing_label
      transform: [{filter: datum.missing_label}]
      mark: {type: text, align: left, dx: 5, color: "#59616E", fontSize: 12, aria: false}
      encoding: {x: {field: reference}, yOffset: *group_offset, text: {field: missing_label}}

scatter:
  height: 260
  usermeta: {min_width_px: 0}
  encoding:
    x: {field: x, type: quantitative, axis: $x_axis, scale: {zero: true}}
    y: {field: value, type: quantitative, axis: $value_axis, scale: $value_scale}
  layer:
    - required_field: reference
      mark: *reference_line
      data: {values: [{value: $reference}]}
      encoding: {x: null}
    - required_field: low
      mark: {type: rule, opacity: 0.5, aria: false}
      encoding: {y: {field: low}, y2: {field: high}, color: *colour}
    - required_field: has_line
      mark: {type: line, aria: false}
      encoding: {color: *colour}
    - mark: *point
      encoding: {color: *colour, shape: *shape, description: *tooltip}

heatmap:
  encoding:
    x: {field: column, scale: {type: band, domain: $column_labels}, title: $column_title, axis: {orient: top, labelAngle: $label_angle}}
    y: *rows
  layer:
    - mark: {type: rect, stroke: white}
      encoding:
        color: {field: value, type: quantitative, scale: $color_scale, legend: null}
        description: *tooltip
    - mark: {type: text, fontSize: 11, aria: false}
      encoding: {text: {field: text}}
    - required_field: highlight
      transform: [{filter: datum.highlight}]
      mark: {type: rect, filled: false, stroke: "#D55E00", strokeWidth: 2.5, aria: false}

# Ratios diverge from 1. Other values use a sequential scale.
diverging_color_scale: {type: log, domain: [0.3333, 1, 3], range: ["#A99BD0", "#F7F7F7", "#F1A340"], clamp: true, interpolate: lab}
sequential_color_scale: {range: ["#F3F8FC", "#6FB0DA"]}

base:
  height: $height
  params: $params
  width: $width
  # Below `min_width_px`, the page scrolls the chart instead of shrinking it.
  usermeta: {min_width_px: $min_width_px, narrow_layout: $narrow_layout}
  autosize: {type: fit-x, contains: padding}
  config:
    font: Helvetica, Arial, sans-serif
    view: {stroke: null}
    title: {anchor: start, frame: bounds, offset: 12, subtitleColor: "#59616E", subtitleFontSize: 12}
    axis:
      <<: &text {labelFontSize: 12, titleFontSize: 12, titleFontWeight: normal, labelLimit: 300}
      gridColor: "#EEF0F3"
      domainColor: "#59616E"
      labelOverlap: greedy
    axisBand: {labelOverlap: false, labelPadding: 6, labelLineHeight: 13, ticks: false, domain: false}
    axisYBand: {grid: true, tickBand: extent}
    legend: {<<: *text, orient: bottom, symbolOpacity: 1, labelLimit: {expr: "max(200, width)"}, columns: {expr: "width < 380 ? 1 : 3"}}
