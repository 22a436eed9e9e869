from rulebase.data.ids import id_list as id_list
