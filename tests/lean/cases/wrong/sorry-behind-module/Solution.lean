module

set_option warn.sorry false in
public theorem goal : 1 = 2 := sorry
