#include <map>
#include <string>
#include <vector>

int pick(const std::vector<int> &items, int at) {
    std::string label = "picking";
    std::map<std::string, int> ages = {{"ann", 31}};
    std::vector<int> many(1000000, 4);
    int picked = items.at(at); // throws
    std::vector<std::string> not_set_yet = {label};
    return picked;
}

int main() {
    std::vector<int> items = {1, 2, 3};
    try {
        pick(items, 4);
    } catch (...) {
    }
    return pick(items, 5);
}
