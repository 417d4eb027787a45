package main

func pick(items []int, at int) int {
	label := "picking"
	println(label)
	return items[at] // panics
}

func survive() {
	defer func() { recover() }()
	pick(nil, 0)
}

func main() {
	survive()
	pick([]int{1, 2, 3}, 7)
}
