//! Rules about charts that render differently every time.

register! {}
